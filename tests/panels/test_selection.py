"""The parts of selection, on populations too large for brute force."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array

from pipeline.common.errors import UsageError
from pipeline.config.panels import PanelRequest, Quota
from pipeline.panels import memberships
from pipeline.panels.choose import choose_panel
from pipeline.panels.memberships import Memberships
from pipeline.panels.profiles.file import build_population
from pipeline.panels.selection import greedy
from pipeline.panels.selection.problem import InfeasiblePanelError, Problem
from pipeline.panels.selection.quotas import Quotas
from pipeline.panels.selection.representative import ExpectedErrorObjective, RaterParameters
from pipeline.panels.selection.solve import maximize_coverage, minimize_expected_error, select_greedily


def generate_problem(seed, people=400, groups=120, size=6):
    matrix = np.random.default_rng(seed).random((people, groups)) < 0.5 / np.arange(1, groups + 1) ** 0.6
    sparse, everyone, weights = csr_array(matrix), np.ones(people, bool), matrix.sum(axis=0) * 1.0
    members = Memberships(sparse.indptr, sparse.indices, groups)
    return matrix, Problem(
        members, size, weights, 0 * weights, everyone, everyone, [], Quotas.from_masks(people, [])
    )


def test_totals_over_blocks_and_reordered_rows(monkeypatch):
    monkeypatch.setattr(memberships, "BLOCK_ENTRIES", 50)
    matrix, problem = generate_problem(0, groups=4)  # many rows are empty
    storage_indices = np.random.default_rng(0).permutation(len(matrix))
    people = replace(problem.memberships, storage_indices=storage_indices)
    assert (
        people.sum_weights(problem.primary_weights).tolist()
        == (matrix[storage_indices] @ problem.primary_weights).tolist()
    )
    assert (people.take_rows([7, 3]).toarray() == matrix[storage_indices[[7, 3]]]).all()


@pytest.mark.parametrize("seed", range(5))
def test_lazy_greedy_selects_maximum_gain_at_every_seat(seed, monkeypatch):
    monkeypatch.setattr(greedy, "CANDIDATE_COUNT", 10)
    matrix, problem = generate_problem(seed, size=15)
    uncovered = problem.primary_weights.copy()
    for row in select_greedily(problem):
        assert matrix[row] @ uncovered == (matrix @ uncovered).max()
        uncovered[matrix[row]] = 0


def test_swaps_improve_on_greedy_and_the_bound_is_close_to_the_linear_programmes():
    total_gain = 0
    for seed in range(5):
        matrix, problem = generate_problem(seed)
        people, groups = matrix.shape
        relaxed = -linprog(
            np.r_[np.zeros(people), -problem.primary_weights],
            A_ub=np.block([[-1 * matrix.T, np.eye(groups)], [np.ones(people), np.zeros(groups)]]),
            b_ub=np.r_[np.zeros(groups), problem.size],
            bounds=(0, 1),
        ).fun
        solution = maximize_coverage(problem)
        assert relaxed - 1 <= solution.upper_bound <= 1.005 * relaxed
        gain = (
            problem.compute_values(solution.members)[0] - problem.compute_values(select_greedily(problem))[0]
        )
        assert gain >= 0
        total_gain += gain
    assert total_gain > 0


def test_exact_closes_the_gap():
    _, problem = generate_problem(1, people=220, groups=60, size=4)
    heuristic, exact = maximize_coverage(problem), maximize_coverage(problem, exact_seconds=60)
    assert (heuristic.optimal, exact.optimal) == (False, True)
    assert (
        problem.compute_values(heuristic.members)[0]
        <= problem.compute_values(exact.members)[0]
        == exact.upper_bound
        < heuristic.upper_bound
    )


def test_exact_timeout_keeps_panel_and_bound_valid():
    _, problem = generate_problem(1, people=2000)
    heuristic, timed_out = maximize_coverage(problem), maximize_coverage(problem, exact_seconds=0.001)
    assert not timed_out.optimal
    assert (
        problem.compute_values(heuristic.members)
        <= problem.compute_values(timed_out.members)
        <= (timed_out.upper_bound, 0)
    )


@pytest.fixture(scope="module")
def towns():
    """5,000 people, 70, 20 and 10% in three towns, and independently a quarter young."""
    homes = ["A"] * 7 + ["B"] * 2 + ["C"]
    return build_population(
        {
            f"u{n:04}": {f"in {homes[n % 10]}": 1, "age old" if n // 10 % 4 else "age young": 1}
            for n in range(5000)
        }
    )


def count_seats(panel):
    return {group.name: len(group.members) for group in panel.groups}


@pytest.mark.parametrize("objective", ["coverage", "representative"])
def test_seats_past_saturation_are_in_proportion(towns, objective):
    panel = choose_panel(towns, PanelRequest(size=40, objective=objective))
    assert count_seats(panel) == {"in A": 28, "in B": 8, "in C": 4, "age old": 30, "age young": 10}
    assert len(set(panel.members)) == 40


def test_quotas_hold_through_the_fill(towns):
    quotas = [Quota(group="in C", min=15), Quota(group="age old", max=5)]
    seat_counts = count_seats(choose_panel(towns, PanelRequest(size=40, quotas=quotas)))
    assert (seat_counts["in C"], seat_counts["age old"]) == (15, 5)


def test_bound_accounts_for_quotas(towns):
    panel = choose_panel(towns, PanelRequest(size=3, quotas=[Quota(group="in C", min=3)]))
    assert panel.value == 5500
    assert panel.certified_share > 0.97


@pytest.mark.parametrize(
    ("options", "code", "relaxation"),
    [
        ({"must": ["in A", "in B", "age old"]}, "nobody_eligible", r"must 'in B' .* 2,625"),
        ({"must": ["in A"], "must_not": ["age old", "age"]}, "nobody_eligible", r"must not 'age' .* 875"),
        ({"size": 1, "seated": ["u0001", "u0002"]}, "too_many_seated", "size to 2"),
        (
            {"size": 4, "quotas": [{"group": "in A", "min": 3}, {"group": "in B", "min": 3}]},
            "infeasible_quotas",
            r"'in .' from 3 to [12].* size of 6",
        ),
    ],
)
def test_infeasible_request_reports_relaxation(towns, options, code, relaxation):
    with pytest.raises(InfeasiblePanelError, match=relaxation) as raised:
        choose_panel(towns, PanelRequest(**options))
    assert raised.value.code == code


def test_too_many_quota_classes_raise_usage_error():
    population = build_population(
        {str(n): {f"p{bit}": 1 for bit in range(10) if n >> bit & 1} for n in range(1024)}
    )
    quotas = [Quota(group=f"p{bit}", min=4, max=4) for bit in range(10)]
    assert {quota.seats for quota in choose_panel(population, PanelRequest(quotas=quotas[:9])).quotas} == {4}
    with pytest.raises(UsageError) as raised:
        choose_panel(population, PanelRequest(quotas=quotas))
    assert (raised.value.code, raised.value.value) == ("too_many_quota_classes", 1024)


def test_declined_member_is_replaced_by_first_replacement(paper_population):
    before = choose_panel(paper_population, PanelRequest(size=2))
    after = choose_panel(
        paper_population, PanelRequest(size=2, seated=before.members, declined=before.members[1:])
    )
    assert after.members == [before.members[0], before.seats[1].replacements[0]]


def generate_raters(rng, people):
    bias_terms = np.stack([rng.normal(0.3, 0.5, people), rng.normal(1, 0.2, people)])
    return RaterParameters(bias_terms, rng.lognormal(-0.5, 0.6, people))


def simulate_ratings(rng, raters, items=20_000):
    noise = rng.normal(size=(items, len(raters.variance))) * np.sqrt(raters.variance)
    return raters.bias_terms[0] + rng.normal(size=(items, 1)) * raters.bias_terms[1] + noise


def test_representative_error_matches_prediction_and_is_below_random():
    rng = np.random.default_rng(0)
    raters, (_, problem) = generate_raters(rng, 60), generate_problem(0, people=60, size=8)
    ratings = simulate_ratings(rng, raters)

    def measure_error(members):
        return np.sqrt(((ratings[:, members].mean(axis=1) - ratings.mean(axis=1)) ** 2).mean())

    solution = minimize_expected_error(problem, raters, cover_first=False)
    assert solution.expected_error == pytest.approx(measure_error(solution.members), rel=0.02)
    assert measure_error(solution.members) < 0.7 * np.mean(
        [measure_error(rng.choice(60, 8, replace=False)) for _ in range(30)]
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_representative_panel_is_near_the_best_and_keeps_its_quota(seed):
    raters, (matrix, problem) = (
        generate_raters(np.random.default_rng(seed), 16),
        generate_problem(seed, 16, size=4),
    )
    problem = replace(problem, quotas=Quotas.from_masks(16, [(matrix[:, 0], 2, 2)]))
    allowed = [list(panel) for panel in combinations(range(16), 4) if matrix[list(panel), 0].sum() == 2]
    solution = minimize_expected_error(problem, raters, cover_first=False)
    assert sorted(solution.members) in allowed
    assert solution.expected_error <= 1.1 * min(
        map(ExpectedErrorObjective(problem, raters).compute_error, allowed)
    )
