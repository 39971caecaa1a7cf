"""What an operator waits for: a night's load, a backfill, and the commands that should answer at once."""

import argparse
import datetime as dt
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import (
    DATA,
    PAPER_REVIEW_COUNT,
    compute_median_cost,
    generate_workspace,
    measure_command,
    measure_process,
    reset_workspace,
)

SETTINGS = 'path = "reviews.csv"', 'path = "reviews*.csv"'
LAST = dt.date(2014, 5, 13)  # the synthetic reviews end here


def nightly_load(reviews: int) -> None:
    """The last 1% of the rows arrives as a new file, or at the end of the old one."""
    data = generate_workspace(reviews)
    for name in ("reviews-tonight.csv", "reviews.csv"):
        with tempfile.TemporaryDirectory(dir=DATA) as directory:
            workspace = Path(
                shutil.copytree(
                    data, directory, ignore=lambda _, names: {"polars", "pandas"}, dirs_exist_ok=True
                )
            )
            settings = workspace / "crowdcred.toml"
            settings.write_text(settings.read_text().replace(*SETTINGS))
            with (workspace / "reviews.csv").open("r+b") as file:
                header = file.readline()
                cut = file.seek(file.seek(0, 2) * 100 // 101) + len(file.readline())
                tonight = file.read()
                file.truncate(cut)
            first = measure_command("score", workspace, "--out", workspace / "out").get_stage_seconds()[
                "load"
            ]
            with (workspace / name).open("ab") as file:
                file.write(tonight if file.tell() else header + tonight)
            night = measure_command("score", workspace, "--out", workspace / "out").get_stage_seconds()[
                "load"
            ]
        print(
            f"load {reviews:,} reviews: {first:.2f} s;",
            f"1% more in {name}: {night:.2f} s, {night / first:.3f} of it",
        )


def backfill(reviews: int, dates: int) -> None:
    data = generate_workspace(reviews)
    days = [LAST - dt.timedelta(days=back) for back in reversed(range(dates))]
    single = compute_median_cost(
        [measure_command("run", reset_workspace(data), "--as-of", day) for day in days[:: max(1, dates // 5)]]
    )
    short = measure_command("backfill", reset_workspace(data), "--from", days[-dates // 5], "--to", LAST)
    whole = measure_command("backfill", reset_workspace(data), "--from", days[0], "--to", LAST)
    print(f"fresh run at {reviews:,} reviews: {single}")
    print(
        f"backfill of {dates} dates: {whole},",
        f"{whole.seconds / dates / single.seconds:.2f} of as many fresh runs",
    )
    print(f"backfill of a fifth of them: {short}")

    command = Path(sys.executable).with_name("crowdcred")
    print("--help:", compute_median_cost([measure_process(command, "--help") for _ in range(7)]))
    print("status:", compute_median_cost([measure_command("status", data) for _ in range(7)]))
    reset_workspace(data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["load", "backfill"])
    parser.add_argument("--reviews", type=int)
    parser.add_argument("--dates", type=int, default=30)
    options = parser.parse_args()
    if options.part == "load":
        nightly_load(options.reviews or 10 * PAPER_REVIEW_COUNT)
    else:
        backfill(options.reviews or PAPER_REVIEW_COUNT, options.dates)
