"""The paper's worked examples, and their explanations."""

import pytest

from pipeline.config.panels import PanelRequest
from pipeline.panels.choose import choose_panel


def test_example_2_3(paper_population):
    panel = choose_panel(paper_population, PanelRequest(size=2))
    assert sorted(panel.members) == ["Alice", "Carol"]
    assert (panel.value, panel.upper_bound, panel.optimal) == (18, 18, True)


def test_example_2_4(paper_population):
    panel = choose_panel(
        paper_population, PanelRequest(size=2, must=["avgRating Mexican"], diversify=["livesIn"])
    )
    assert sorted(panel.members) in (["Alice", "Bob"], ["Bob", "Eve"])
    assert (panel.value, panel.tie_break_value, panel.pool, panel.optimal) == (3, 14, 4, True)


def test_weights_are_the_superscripts_of_table_1(paper_population):
    sizes = {group.name: group.size for group in paper_population.groups}
    assert sizes["livesIn Tokyo"] == 2
    assert (sizes["avgRating Mexican: high"], sizes["avgRating Mexican: low"]) == (3, 1)
    assert (len(sizes), sum(sizes.values())) == (14, 23)


def test_the_panel_each_member_and_each_property_are_explained(paper_population):
    panel = choose_panel(paper_population, PanelRequest(size=2))
    assert [group.name for group in panel.groups if not group.members] == [
        "visitFreq Mexican: low",
        "avgRating Mexican: low",
        "livesIn NYC",
        "livesIn Paris",
    ]
    alice, carol = sorted(panel.seats, key=lambda seat: seat.user_id)
    assert (alice.groups[0], alice.adds, carol.adds) == ("avgRating Mexican: high", 12, 6)
    assert carol.alone[:2] == ["avgRating CheapEats: high", "visitFreq CheapEats: low"]
    assert carol.replacements == ["Bob", "Eve", "David"]
    shares = [
        (bar.bucket, bar.range, bar.population, bar.panel)
        for bar in panel.compute_distribution("avgRating Mexican")
    ]
    assert shares == [("low", "0.25", 0.2, 0), ("high", "0.7 to 0.8", 0.6, 0.5), ("absent", "", 0.2, 0.5)]


@pytest.mark.parametrize("objective", ["coverage", "representative"])
def test_size_above_population_selects_everyone_once(paper_population, objective):
    panel = choose_panel(paper_population, PanelRequest(size=9, objective=objective))
    assert sorted(panel.members) == ["Alice", "Bob", "Carol", "David", "Eve"]
    assert "5 of 9" in panel.notes[0]
