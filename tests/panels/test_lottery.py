"""The lottery against a linear program over all feasible panels, and against its own draws."""

import random
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from pipeline.config.panels import PanelRequest, Quota
from pipeline.panels.choose import choose_panel
from pipeline.panels.constraints import build_selection_problem
from pipeline.panels.profiles.file import build_population
from pipeline.panels.selection.lottery import strata
from pipeline.panels.selection.lottery.maximin import build_lottery
from pipeline.panels.selection.problem import InfeasiblePanelError


def generate_population(seed, person_count, household_count):
    """Synthetic people with three skewed features and a household."""
    rng = random.Random(seed)
    return build_population(
        {
            f"u{index:05}": {
                f"sex {rng.choice('ffm')}": 1,
                f"age {rng.choice('yyymmo')}": 1,
                f"town {rng.choice('aab')}": 1,
                f"home {rng.randrange(household_count)}": 1,
            }
            for index in range(person_count)
        }
    )


def generate_small_case(seed):
    population, rng = generate_population(seed, 11, 8), random.Random(seed)
    names = [group.name for group in population.groups if not group.name.startswith("home")]
    quotas = [
        Quota(group=name, min=(minimum := rng.randint(0, 2)), max=minimum + rng.randint(0, 1))
        for name in rng.sample(names, 3)
    ]
    one_per, seated = rng.choice([None, "home"]), rng.choice([[], [], ["u00000"]])
    return population, PanelRequest(size=4, quotas=quotas, one_per=one_per, seated=seated)


def list_feasible_panels(population, request):
    names = [{population.groups[g].name for g in population.memberships.get_groups(row)} for row in range(11)]
    return [
        panel
        for panel in combinations(range(11), request.size)
        if all(q.min <= sum(q.group in names[row] for row in panel) <= q.max for q in request.quotas)
        and (not request.seated or 0 in panel)
        and (
            not request.one_per or len({x for row in panel for x in names[row] if "home" in x}) == len(panel)
        )
    ]


def compute_maximin(panels):
    """Return the largest minimum probability, and the people who are in some panel."""
    rows = sorted({row for panel in panels for row in panel})
    contains = np.array([[row in panel for panel in panels] for row in rows], float)
    result = linprog(
        np.r_[np.zeros(len(panels)), -1],
        A_ub=np.c_[-contains, np.ones(len(rows))],
        b_ub=np.zeros(len(rows)),
        A_eq=[np.r_[np.ones(len(panels)), 0]],
        b_eq=[1],
    )
    return -result.fun, rows


def test_minimum_probability_matches_exhaustive_linear_program():
    feasible_count = 0
    for seed in range(50):
        population, request = generate_small_case(seed)
        if not (panels := list_feasible_panels(population, request)):
            with pytest.raises(InfeasiblePanelError):
                build_selection_problem(population, request)
            continue
        feasible_count += 1
        expected, selectable = compute_maximin(panels)
        lottery = build_lottery(build_selection_problem(population, request)[0])
        assert np.flatnonzero(lottery.probabilities > 1e-9).tolist() == selectable, seed
        assert lottery.probabilities[selectable].min() == pytest.approx(expected, rel=0.003), seed
        assert lottery.upper_bound >= expected - 1e-6
        assert lottery.probabilities.sum() == pytest.approx(request.size)
        assert all(tuple(sorted(lottery.draw_members(draw))) in panels for draw in range(10))
    assert 15 < feasible_count < 45


@pytest.mark.parametrize("objective", ["coverage", "representative"])
def test_other_objectives_satisfy_households_and_quotas(objective):
    for seed in range(50):
        population, request = generate_small_case(seed)
        if request.one_per and (panels := list_feasible_panels(population, request)):
            panel = choose_panel(population, request.model_copy(update={"objective": objective}))
            rows = list(map(population.find_row, panel.members))
            assert tuple(sorted(rows)) in panels
            for seat, member in enumerate(panel.seats[len(request.seated) :], len(request.seated)):
                for row in map(population.find_row, member.replacements):
                    assert tuple(sorted([*rows[:seat], row, *rows[seat + 1 :]])) in panels
            if objective == "coverage":
                counts = (population.memberships.count_members(list(other)) for other in panels)
                assert panel.value == max(population.group_sizes[count > 0].sum() for count in counts)


@pytest.mark.parametrize("one_per", [None, "home"])
def test_drawn_frequencies_match_stated_probabilities(one_per):
    quotas = [Quota(group="sex m", min="50%"), Quota(group="age o", min=3), Quota(group="town a", max=6)]
    request = PanelRequest(size=10, quotas=quotas, one_per=one_per)
    lottery, draw_count = (
        build_lottery(build_selection_problem(generate_population(1, 60, 40), request)[0]),
        4000,
    )
    counts = np.bincount(
        np.concatenate([lottery.draw_members(seed) for seed in range(draw_count)]), minlength=60
    )
    probabilities = lottery.probabilities
    assert probabilities.max() > 2 * probabilities.min() > 0
    z_scores = (counts - draw_count * probabilities) / np.sqrt(
        draw_count * probabilities * (1 - probabilities)
    )
    assert np.abs(z_scores).max() < 4
    assert 0.5 < (z_scores**2).mean() < 1.6


def test_probabilities_are_as_equal_as_a_quota_allows():
    population = generate_population(2, 300, 200)
    men = population.groups[population.find_groups("sex m")[0]].size
    request = PanelRequest(size=20, objective="lottery", quotas=[Quota(group="sex m", min="50%")], seed=5)
    panel = choose_panel(population, request)
    for member in panel.seats:
        expected = 10 / men if "sex m" in member.groups else 10 / (300 - men)
        assert (member.probability, member.weight) == pytest.approx((expected, 1 / expected))
    [row] = panel.balance
    assert (row.panel_share, row.weighted_share) == pytest.approx((0.5, row.population_share))
    assert panel == choose_panel(population, request)
    assert panel.members != choose_panel(population, request.model_copy(update={"seed": 6})).members


def test_people_whom_quotas_exclude_are_reported():
    population = generate_population(2, 300, 200)
    request = PanelRequest(size=9, objective="lottery", quotas=[Quota(group="age o", max=0)])
    old_count = population.groups[population.find_groups("age o")[0]].size
    lottery = choose_panel(population, request).lottery
    assert lottery.unselectable == old_count
    assert (lottery.min_probability, lottery.max_probability) == pytest.approx((9 / (300 - old_count),) * 2)


def test_too_many_household_compositions_still_give_one_member_each(monkeypatch):
    monkeypatch.setattr(strata, "MAX_STRATA", 20)
    request = PanelRequest(size=40, objective="lottery", match=["sex", "age"], one_per="home")
    panel = choose_panel(generate_population(3, 300, 100), request)
    assert len({name for member in panel.seats for name in member.groups if "home" in name}) == 40
    assert len(panel.notes) == 1


@pytest.mark.parametrize("options", [{"size": 50}, {"size": 1}, {"size": 1, "seated": ["u00001"]}])
def test_extreme_sizes(options):
    panel = choose_panel(generate_population(0, 5, 5), PanelRequest(objective="lottery", **options))
    expected = 0.2 if options == {"size": 1} else 1
    assert [member.probability for member in panel.seats] == pytest.approx([expected] * len(panel.members))
