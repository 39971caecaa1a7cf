import pytest

from pipeline.common.errors import RunError
from pipeline.scores.taxonomy import LEVEL_SEPARATOR, MAX_DEPTH, build_taxonomy


def get_placements(labels, edges=()):
    taxonomy = build_taxonomy({label.replace(">", LEVEL_SEPARATOR): n for label, n in labels.items()}, edges)
    return {
        (label.replace(LEVEL_SEPARATOR, ">"), taxonomy.names[main], sub and taxonomy.names[sub])
        for label, main, sub in taxonomy.placements
    }


def test_case_and_spacing_fold_into_the_commonest_spelling():
    assert get_placements({"film noir": 1, "Film Noir": 2}) == {
        ("film noir", "Film Noir", None),
        ("Film Noir", "Film Noir", None),
    }


def test_a_single_top_is_the_root_and_counts_as_no_category():
    assert get_placements({"Shop>Books>Poetry>Odes": 1, "Shop": 1}) == {
        ("Shop>Books>Poetry>Odes", "Books", None),
        ("Shop>Books>Poetry>Odes", "Books", "Poetry"),
    }


def test_a_name_may_recur_in_a_path_without_making_a_cycle():
    assert ("Toys>Games>Toys", "Toys", "Games") in get_placements({"Toys>Games>Toys": 1, "Books": 1})


def test_categories_outside_the_hierarchy_are_reported():
    assert build_taxonomy({"Cyberpunk": 1, "Horror": 1}, [("Cyberpunk", "SF")]).unplaced == ["Horror"]


def test_depth_is_limited():
    chain = [(f"c{n + 1}", f"c{n}") for n in range(MAX_DEPTH)]
    assert build_taxonomy({"c1": 1}, chain[:-1]).names == ["c1"]
    with pytest.raises(RunError, match="levels deep"):
        build_taxonomy({"c1": 1}, chain)
    with pytest.raises(RunError, match="levels deep"):
        build_taxonomy({LEVEL_SEPARATOR.join("x" * 5000): 1}, [])
