import pandas as pd
import pytest

from pipeline.common.errors import RunError, UsageError
from tests.support.workspaces import KEYS, make_workspace, score_workspace


@pytest.mark.parametrize("name", ["reviewers", "expertise", "groups"])
def test_the_example_gives_its_expected_table(example, name):
    expected = pd.read_csv(example / "expected" / f"{name}.csv").sort_values(KEYS[name], ignore_index=True)
    found = score_workspace(example)[name][expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-6)


def test_priors_leave_out_unreviewed_items_and_list_a_pair_under_both_parents(example):
    table = score_workspace(example)["categories"].fillna({"parent": ""}).set_index(["category", "parent"])
    assert table.prior["Horror", ""] == pytest.approx(0.3)
    assert table.n_items["Horror⊕SF", "SF"] == table.n_items["Horror⊕SF", "Horror"] == 2
    assert table.prior["SF⊕SF", "SF"] == pytest.approx(0.2)


def test_members_who_are_alike_have_a_vdiv_of_exactly_zero(tmp_path):
    rows = [(user, item, 3, None) for user in "abc" for item in ("x", "y")] + [("d", "z", 3, None)]
    groups = score_workspace(make_workspace(tmp_path, rows, {"x": "AB", "y": "BC", "z": "AC"}))["groups"]
    assert groups.vdiv.tolist() == [0, 0, 0]


def test_alpha_scales_credibility(example):
    with (example / "crowdcred.toml").open("a") as settings:
        settings.write("[scores]\nalpha = 0.5\n")
    assert score_workspace(example)["reviewers"].credibility[0] == pytest.approx(3)


def test_named_reviewers_are_the_reference_and_leave_the_crowd(tmp_path):
    rows = [("critic", "x", 2, None), ("critic", "y", 2, None), ("pro", "x", 3, None), ("fan", "x", 5, None)]
    tables = score_workspace(
        make_workspace(tmp_path, rows, extra='[reference]\nreviewers = ["critic", "pro"]')
    )
    assert tables["reviewers"][["user_id", "rss"]].to_numpy().tolist() == [["fan", 6.25]]
    assert tables["groups"][["item_id", "abs_error"]].to_numpy().tolist() == [["x", 2.5]]


def test_a_misspelt_named_reviewer_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no reviewer 'critik'"):
        score_workspace(
            make_workspace(tmp_path, [("critic", "x", 2, None)], extra='[reference]\nreviewers = ["critik"]')
        )


def test_a_cycle_is_named(tmp_path):
    cycle = [("A", "B"), ("B", "C"), ("C", "A")]
    with pytest.raises(RunError, match=r"cycle: ([ABC] > ){3}[ABC]"):
        score_workspace(make_workspace(tmp_path, [("u", "x", 2, None)], {"x": "A"}, hierarchy=cycle))
