"""Panel selection beside apricot-select, on synthetic people.

There are 3,000 groups with Zipf sizes, and about 40 to a person. Times are CPU seconds. Each
program gets the data in its own input form, which is not measure_time, and its fastest exact optimiser.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
from apricot import MaxCoverageSelection
from scipy.sparse import csr_matrix

from pipeline.panels.memberships import Memberships
from pipeline.panels.selection import solve
from pipeline.panels.selection.bound import compute_upper_bound
from pipeline.panels.selection.problem import Problem
from pipeline.panels.selection.quotas import Quotas

GROUP_COUNT = 3_000


def generate_people(count: int, spread: float) -> csr_matrix:
    """Each person draws a log-normal number of groups; `spread` is its sigma."""
    rng = np.random.default_rng(1)
    draws = np.rint(rng.lognormal(-(spread**2) / 2, spread, count) * (53 + 4 * spread)).clip(1, GROUP_COUNT)
    offsets = np.r_[0, np.cumsum(draws)].astype(np.int32)
    popularity = 1 / np.arange(1, GROUP_COUNT + 1)
    groups = rng.choice(GROUP_COUNT, offsets[-1], p=popularity / popularity.sum()).astype(np.int32)
    matrix = csr_matrix((np.ones(len(groups), dtype=bool), groups, offsets), shape=(count, GROUP_COUNT))
    matrix.sum_duplicates()
    return matrix


def measure_time[Result](function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """The result, and the least time of up to three runs: more than one only while they are short."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        start = time.process_time()
        result = function(*arguments)
        times.append(time.process_time() - start)
    return result, min(times)


def run_apricot(weighted: csr_matrix, weights: np.ndarray, seats: int, optimizer: str) -> list[int]:
    """It has no weights, but starting each group its weight below the threshold is the same."""
    start = (weights.max() - weights)[None, :]
    selector = MaxCoverageSelection(seats, threshold=weights.max(), initial_subset=start, optimizer=optimizer)
    return selector.fit(weighted).ranking.tolist()


def compare_solvers(count: int, spread: float, peers: bool) -> None:
    matrix = generate_people(count, spread)
    people = Memberships(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint16), GROUP_COUNT)
    weights, everyone = np.bincount(matrix.indices, minlength=GROUP_COUNT) * 1.0, np.ones(count, dtype=bool)
    if peers:
        weighted = csr_matrix((weights[matrix.indices], matrix.indices, matrix.indptr), shape=matrix.shape)
    for seats in (10, 100):
        problem = Problem(
            people, seats, weights, 0 * weights, everyone, everyone, [], Quotas.from_masks(count, [])
        )
        greedy, greedy_time = measure_time(solve.select_greedily, problem)
        (_, dual_values), bound_time = measure_time(compute_upper_bound, problem, greedy)
        rows = solve.select_candidates(problem, greedy, dual_values)
        _, swap_time = measure_time(solve.run_tabu_search, problem, greedy, rows, solve.SWAP_COUNT)
        solution, total_time = measure_time(solve.maximize_coverage, problem)
        value = problem.compute_values(solution.members)[0]
        cells = [f"{count:,}", spread, f"{matrix.nnz / count:.0f}", seats]
        cells += [f"{seconds:.3f}" for seconds in (greedy_time, swap_time, bound_time, total_time)]
        cells += [f"{value / solution.upper_bound:.1%}"]
        if peers:
            apricot = [
                measure_time(run_apricot, weighted, weights, seats, name) for name in ("naive", "lazy")
            ]
            seconds = min(seconds for _, seconds in apricot)
            peer_value = max(problem.compute_values(members)[0] for members, _ in apricot)
            cells += [f"{seconds:.2f} ({seconds / greedy_time:.0f}x)", f"{value / peer_value:.4f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--spread", type=float, default=1.0, help="0 gives everyone about as many groups")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    header = "people | spread | groups each | seats | greedy | swaps | bound | total | certified"
    if not options.no_peers:
        header += " | apricot | value / apricot's"
    print(f"| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for count in options.people:
        compare_solvers(count, options.spread, not options.no_peers)


if __name__ == "__main__":
    main()
