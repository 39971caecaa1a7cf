"""Compares selection with exhaustive search on small random cases, using the paper's set definitions."""

import random
import re
from itertools import combinations

import pytest

from pipeline.config.panels import PanelRequest, Quota
from pipeline.panels.choose import choose_panel
from pipeline.panels.constraints import build_selection_problem
from pipeline.panels.profiles.file import build_population
from pipeline.panels.selection import solve
from pipeline.panels.selection.bound import compute_upper_bound
from pipeline.panels.selection.problem import InfeasiblePanelError

SEEDS = range(250)


class Case:
    def __init__(self, seed):
        rng = random.Random(seed)
        profiles = {
            f"u{person}": {f"p{prop}": rng.choice([0.1, 0.5, 0.9]) for prop in range(7) if rng.random() < 0.6}
            for person in range(rng.randint(6, 12))
        }
        self.people, self.groups = list(profiles), {}
        for person, profile in profiles.items():
            for prop, score in profile.items():
                bucket = {0.1: "low", 0.5: "medium", 0.9: "high"}[score]
                self.groups.setdefault(f"{prop}: {bucket}", set()).add(person)
        self.population = build_population(profiles, edges=(0.3, 0.7))
        names = sorted(self.groups)
        properties = sorted({name[:2] for name in names})

        def sample_choices(choices, *counts):
            return rng.sample(choices, rng.choice(counts))

        self.request = PanelRequest(
            size=rng.randint(2, 5),
            must=sample_choices([name for name in names if name < "p2"] + properties, 0, 0, 0, 1, 2),
            must_not=sample_choices(names, 0, 0, 1),
            diversify=sample_choices(names + properties, 0, 2, 5),
            tie_break=sample_choices(names + properties, 0, 0, 6),
            ignore=sample_choices(names, 0, 2),
            quotas=[
                Quota(group=name, min=rng.choice([0, 1, 1, 2]), max=rng.choice([None, 1, 2, 3]))
                for name in sample_choices(names + properties * 2, 0, 1, 2, 3)
            ],
            seated=sample_choices(self.people[:3], 0, 0, 1, 2),
            declined=sample_choices(self.people[3:], 0, 0, 1),
        )

    def find_people(self, selector):
        return set().union(*(people for name, people in self.groups.items() if name.startswith(selector)))

    def find_eligible(self):
        people = set(self.people) - set(self.request.declined) - set(self.request.seated)
        for prop in {name[:2] for name in self.request.must}:
            people &= set().union(*(self.find_people(name) for name in self.request.must if name[:2] == prop))
        return people.difference(*map(self.find_people, self.request.must_not))

    def list_panels(self):
        seated, eligible = set(self.request.seated), sorted(self.find_eligible())
        free = min(self.request.size - len(seated), len(eligible))
        return [seated | set(rest) for rest in combinations(eligible, free) if seated or rest]

    def count_violations(self, panel):
        seats = [(quota, len(panel & self.find_people(quota.group))) for quota in self.request.quotas]
        return sum(max(0, q.min - n) + max(0, n - (n if q.max is None else q.max)) for q, n in seats)

    def compute_values(self, panel):
        request = self.request
        weighted = [name for name in self.groups if name not in request.ignore]
        primary = [name for name in weighted if name.startswith(request.diversify)]
        secondary = [
            name for name in weighted if name not in primary and name.startswith(request.tie_break or "")
        ]
        levels = (primary, secondary) if primary else (secondary, [])
        return tuple(
            sum(len(self.groups[name]) for name in level if self.groups[name] & panel) for level in levels
        )

    def list_feasible_panels(self):
        return [panel for panel in self.list_panels() if not self.count_violations(panel)]


CASES = [Case(seed) for seed in SEEDS]
FEASIBLE_CASES = [case for case in CASES if case.list_feasible_panels()]


def test_cases_include_feasible_and_infeasible_requests():
    assert 100 < len(FEASIBLE_CASES) < len(CASES) - 40
    assert sum(len(case.list_feasible_panels()) < len(case.list_panels()) for case in FEASIBLE_CASES) > 40


def test_feedback_and_quotas_match_brute_force():
    for case in FEASIBLE_CASES:
        panel, best = (
            choose_panel(case.population, case.request),
            max(map(case.compute_values, case.list_feasible_panels())),
        )
        assert set(panel.members) in case.list_feasible_panels()
        assert len(set(panel.members)) == len(panel.members)
        assert (panel.value, panel.tie_break_value) == case.compute_values(set(panel.members)) == best
        assert (panel.upper_bound, panel.optimal) == (best[0], True)


def test_heuristic_satisfies_constraints_and_bound_is_at_least_optimum(monkeypatch):
    monkeypatch.setattr(solve, "MAX_EXACT_PEOPLE", 0)
    monkeypatch.setattr(solve, "EXTRA_SWAP_COUNT", 5)
    for case in FEASIBLE_CASES:
        best = max(map(case.compute_values, case.list_feasible_panels()))
        for objective in ("coverage", "representative"):
            panel = choose_panel(case.population, case.request.model_copy(update={"objective": objective}))
            assert set(panel.members) in case.list_feasible_panels()
            assert panel.value <= best[0] <= panel.upper_bound
            assert not panel.optimal or (panel.value, panel.tie_break_value) == best


def test_the_bound_holds_when_it_starts_from_the_worst_panel():
    for case in FEASIBLE_CASES:
        problem, _, _ = build_selection_problem(case.population, case.request)
        worst = sorted(
            map(case.population.find_row, min(case.list_feasible_panels(), key=case.compute_values))
        )
        members = problem.fixed_members + [row for row in worst if row not in problem.fixed_members]
        assert (
            compute_upper_bound(problem, members)[0]
            >= max(map(case.compute_values, case.list_feasible_panels()))[0]
        )


def test_replacements_are_the_best_swaps_that_keep_the_constraints():
    for case in FEASIBLE_CASES[:60]:
        panel = choose_panel(case.population, case.request)
        for seat in panel.seats:
            others = set(panel.members) - {seat.user_id}
            candidates = [
                user_id
                for user_id in case.find_eligible() - set(panel.members)
                if not case.count_violations(others | {user_id})
            ]
            best = sorted((case.compute_values(others | {user_id}) for user_id in candidates), reverse=True)
            assert set(seat.replacements) <= set(candidates)
            assert [case.compute_values(others | {user_id}) for user_id in seat.replacements] == best[:3]


def test_infeasible_quotas_report_smallest_relaxation():
    for case in CASES:
        if case.list_panels() and not case.list_feasible_panels():
            with pytest.raises(InfeasiblePanelError) as raised:
                choose_panel(case.population, case.request)
            changes = re.findall(r"(min|max)imum of '(.+?)' from (\d+) to (\d+)", str(raised.value))
            assert sum(abs(int(old) - int(new)) for *_, old, new in changes) == min(
                map(case.count_violations, case.list_panels())
            )
            quotas = [quota.model_dump() for quota in case.request.quotas]
            for limit, group, old, new in changes:
                next(q for q in quotas if (q["group"], q[limit]) == (group, int(old)))[limit] = int(new)
            assert choose_panel(
                case.population, PanelRequest(**case.request.model_dump() | {"quotas": quotas})
            ).members
            if size := re.search(r"a size of (\d+)", str(raised.value)):
                assert choose_panel(
                    case.population, case.request.model_copy(update={"size": int(size[1])})
                ).members
