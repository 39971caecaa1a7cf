"""The optimal panel of a small pool, as an integer program for HiGHS."""

import time

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from pipeline.panels.selection.households import build_household_matrix
from pipeline.panels.selection.problem import Problem

MAX_NODES = 200


def solve_exactly(problem: Problem, timeout: float | None) -> tuple[list[int], float, bool]:
    """Return the best members found (possibly none), a bound on the primary value, and their optimality.

    The variables are the members, then the covered groups. The secondary value is maximized with the
    primary value held. `timeout` is in seconds, for both; without it, the work is limited to MAX_NODES.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp  # slow to import, and rarely needed

    from pipeline.panels.selection.highs_process import run_milp_until

    deadline = time.time() + (timeout or 0)
    rows = np.r_[problem.fixed_members, np.flatnonzero(problem.eligible)].astype(np.int64)
    candidates = problem.memberships.take_rows(rows)
    groups = np.intersect1d(candidates.indices, np.flatnonzero(problem.weights))
    is_person = np.arange(len(rows) + len(groups)) < len(rows)
    incidence = problem.quotas.incidence[problem.quotas.classes[rows]].T
    constraints = [
        LinearConstraint(is_person, problem.size, problem.size),
        LinearConstraint(hstack([-candidates[:, groups].T, eye_array(len(groups))]), ub=0),
        LinearConstraint(
            hstack([csr_array(incidence), csr_array((len(incidence), len(groups)))]),
            problem.quotas.min_counts,
            problem.quotas.max_counts,
        ),
    ]
    if problem.households is not None:
        households = build_household_matrix(problem.households[rows])
        padding = csr_array((households.shape[0], len(groups)))
        constraints.append(LinearConstraint(hstack([households, padding]), ub=1))
    members: list[int] = []
    bounds = []
    levels = [problem.primary_weights, problem.secondary_weights][: 1 + problem.secondary_weights.any()]
    for level, weights in enumerate(levels):
        objective = np.r_[np.zeros(len(rows)), weights[groups]]
        program = {
            "c": -objective,
            "integrality": is_person,
            "bounds": Bounds(np.arange(len(objective)) < len(problem.fixed_members), 1),
            "constraints": constraints,
        }
        if timeout:
            result = run_milp_until(deadline, program)
        else:
            result = milp(**program, options={"mip_rel_gap": 0, "node_limit": MAX_NODES})
        if result.x is not None:
            members = rows[result.x[is_person] > 0.5].tolist()
        value = problem.compute_values(members)[level]
        if not result.success:
            bounds.append(np.inf if result.x is None else np.ceil(-result.mip_dual_bound))
            return members, bounds[0], False
        bounds.append(value)
        constraints.append(LinearConstraint(objective, lb=value - 0.5))
    return members, bounds[0], True
