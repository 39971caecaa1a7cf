"""`crowdcred score` and `run` in a fresh workspace, beside the scripts an analyst would write."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.measure import (
    PAPER_REVIEW_COUNT,
    PEERS,
    Cost,
    call_in_process,
    compute_median_cost,
    generate_workspace,
    measure_command,
    measure_process,
    reset_workspace,
)

KEYS = {"reviewers": ["user_id"], "expertise": ["user_id", "category"], "groups": ["item_id"]}


def check_equal(actual_directory: Path, expected_directory: Path) -> None:
    for table, keys in KEYS.items():
        actual, expected = (
            pl.read_parquet(directory / f"{table}.parquet").cast(dict.fromkeys(keys, pl.String)).sort(keys)
            for directory in (actual_directory, expected_directory)
        )
        assert_frame_equal(
            actual.select(expected.columns), expected, check_dtypes=False, rel_tol=0, abs_tol=1e-9
        )


def compare_with_peers(reviews: int, rounds: int, peers: list[str]) -> dict[str, Cost]:
    """Return the median costs of `peers`, `score` and `run`."""
    data = generate_workspace(reviews)
    contenders: dict[str, Callable[[], Cost]] = {
        peer: lambda peer=peer: measure_process(sys.executable, PEERS / f"with_{peer}.py", data, data / peer)
        for peer in peers
    }
    contenders["crowdcred score"] = lambda: measure_command(
        "score", reset_workspace(data), "--out", data / "crowdcred"
    )
    contenders["crowdcred run"] = lambda: measure_command("run", reset_workspace(data))
    runs = [{name: contender() for name, contender in contenders.items()} for _ in range(rounds)]
    for peer in peers:
        call_in_process(check_equal, data / "crowdcred", data / peer)
    costs = {name: compute_median_cost([run[name] for run in runs]) for name in contenders}
    print(f"\n{reviews:,} synthetic reviews; equal results to 1e-9; medians of {rounds} alternating runs")
    for name, cost in costs.items():
        speed, memory = costs["polars"].seconds / cost.seconds, cost.gigabytes / costs["polars"].gigabytes
        print(f"  {name:16} {cost!s:20} {speed:.2f} × Polars' speed, {memory:.2f} × its memory")
    print("  stages:", costs["crowdcred run"].format_stages(), flush=True)
    return costs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reviews", type=int, nargs="+", default=[PAPER_REVIEW_COUNT, 10 * PAPER_REVIEW_COUNT]
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--pandas", action="store_true", help="also time pandas, which needs 14 GB at 11M")
    options = parser.parse_args()
    for size in options.reviews:
        compare_with_peers(size, options.rounds, ["polars", "pandas"] if options.pandas else ["polars"])
