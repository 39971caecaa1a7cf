"""Percentages, crossed groups, matching and ranges of values."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from pipeline.common.errors import UsageError
from pipeline.config.panels import PanelRequest, PanelSettings, Quota
from pipeline.panels.buckets import Property
from pipeline.panels.choose import choose_panel
from pipeline.panels.profiles.file import build_population
from pipeline.panels.selectors import pin_ranges

PROFILES = {
    f"u{index:03}": {
        f"sex {'ffffm'[index % 5]}": 1,
        f"age {'yyyyymmmoo'[index // 5 % 10]}": 1,
        "likes Food & Drink": 1 if index % 3 == 0 else None,
        "score": index / 200,
    }
    for index in range(200)
}
POPULATION = build_population(PROFILES)


def count_members(panel, *names):
    return sum(all(PROFILES[member].get(name) for name in names) for member in panel.members)


@pytest.mark.parametrize("objective", ["coverage", "representative", "lottery"])
def test_percentages_round_inwards_and_groups_cross(objective):
    quotas = [
        Quota(group="sex m", min="50%"),
        Quota(group="likes Food & Drink & age o", min=2),
        Quota(group="age y", max="12.5%"),
    ]
    panel = choose_panel(POPULATION, PanelRequest(size=15, objective=objective, quotas=quotas))
    assert [(quota.min, quota.max) for quota in panel.quotas] == [(8, None), (2, None), (0, 1)]
    assert count_members(panel, "sex m") >= 8 and count_members(panel, "age y") <= 1
    assert count_members(panel, "likes Food & Drink", "age o") == panel.quotas[1].seats >= 2


@pytest.mark.parametrize("limit", ["101%", "-1%", "half", "1e2%", 1001])
def test_invalid_limits_are_rejected(limit):
    with pytest.raises(ValidationError):
        Quota(group="a", min=limit)


@pytest.mark.parametrize("objective", ["coverage", "lottery"])
def test_matching_gives_every_cell_its_share(objective):
    request = PanelRequest(size=50, objective=objective, match=["sex & age", "likes"])
    panel = choose_panel(POPULATION, request)
    assert (count_members(panel, "sex f", "age y"), count_members(panel, "sex m", "age o")) == (20, 2)
    assert [row.group for row in panel.balance][-2:] == ["likes Food & Drink", "likes: absent"]
    assert all(abs(row.seats - 50 * row.population_share) < 1 for row in panel.balance)
    assert len(panel.balance) == 8 and not panel.notes


def test_a_quota_takes_precedence_over_matching():
    panel = choose_panel(
        POPULATION, PanelRequest(size=10, match=["sex"], quotas=[Quota(group="sex m", min=6)])
    )
    assert (count_members(panel, "sex m"), len(panel.notes)) == (6, 1)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"must": ["sex f & agee"]}, "unknown_group"),
        ({"diversify": ["sex f & age y"]}, "unknown_group"),
        ({"must": ["score: 2 to 3"]}, "nobody_eligible"),
        ({"one_per": "home"}, "unknown_column"),
        ({"one_per": "sex", "seated": ["u000", "u001"]}, "infeasible_households"),
        ({"one_per": "age", "quotas": [{"group": "age y", "min": 2}]}, "infeasible_households"),
    ],
)
def test_invalid_requests_raise_usage_error(options, code):
    with pytest.raises(UsageError) as raised:
        choose_panel(POPULATION, PanelRequest(**options))
    assert raised.value.code == code


@settings(max_examples=25)
@given(st.lists(st.integers(0, 199), min_size=4, max_size=4))
def test_ranges_select_exactly_the_people_within_them(bounds):
    ranges = [sorted(bounds[:2]), sorted(bounds[2:])]
    must = [f"score: {low / 200} to {high / 200}" for low, high in ranges]
    panel = choose_panel(POPULATION, PanelRequest(size=200, must=must, ignore=["score: high"]))
    expected = {f"u{index:03}" for low, high in ranges for index in range(low, high + 1)}
    assert set(panel.members) == expected
    assert sum(group.size for group in panel.groups if group.property == "score") == 200


def test_pinned_buckets_give_the_same_panel():
    request = PanelRequest(
        must=["score: high"],
        diversify=["age", "score: high 1"],
        quotas=[Quota(group="score: high 2 & sex m", min=2)],
    )
    pinned = pin_ranges(POPULATION, request)
    assert (pinned.must, pinned.diversify[0]) == (("score: 0.665 to 0.995",), "age")
    assert choose_panel(POPULATION, pinned).seats == choose_panel(POPULATION, request).seats


@given(
    level=st.integers(0, 1000),
    logarithmic=st.booleans(),
    low=st.floats(0.01, 3000),
    span=st.floats(0.01, 1e6),
)
def test_range_selector_round_trips_every_level(level, logarithmic, low, span):
    prop = Property("p", low, low + span, logarithmic, is_quantized=True)
    selector = prop.format_range_selector(level / 1000, level / 1000)
    assert prop.compute_score(float(selector.removeprefix("p: "))) == level / 1000


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["everyone"]),
        ({"named": {"a": {}}}, ["everyone", "a"]),
        ({"named": {"a": {}}, "everyone": False}, ["a"]),
        ({"everyone": False}, []),
        ({"named": {}}, []),
    ],
)
def test_default_panel_stays_unless_disabled(options, expected):
    assert list(PanelSettings(**options).all_named) == expected
