"""Measures every speed target in one run, on synthetic reviews, and prints a table of the ratios.

Usage: python -m benchmarks.targets [SECTION...]. All sections take about half an hour on two cores.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.agreement import get_max_difference
from benchmarks.measure import (
    DATA,
    PAPER_REVIEW_COUNT,
    Cost,
    call_in_process,
    generate_files,
    generate_workspace,
    measure_command,
    measure_process,
    reset_workspace,
)
from benchmarks.scores import compare_with_peers
from benchmarks.shapes import API, FIRST_NIGHT, generate_shape

SECTIONS = ("polars", "shapes", "api", "night", "scale", "spark")
TABLES = "reports/latest/tables"


@dataclass(frozen=True)
class Result:
    work: str
    measured: float
    target: float
    costs: str
    is_minimum: bool = False

    @classmethod
    def from_costs(cls, work: str, cost: Cost, baseline: Cost, target: float) -> Result:
        return cls(work, cost.seconds / baseline.seconds, target, f"{cost}; baseline {baseline}")

    def format_row(self) -> str:
        is_met = self.measured >= self.target if self.is_minimum else self.measured <= self.target
        target = f"{'≥' if self.is_minimum else '≤'} {self.target:g}"
        cells = (self.work, f"{self.measured:.2f}", target, "yes" if is_met else "no", self.costs)
        return f"| {' | '.join(cells)} |"


@dataclass
class Benchmark:
    """Each `measure_<section>` yields rows of the table. Sizes are multiples of `small_size`."""

    small_size: int
    rounds: int

    @property
    def large_size(self) -> int:
        return 10 * self.small_size

    @cached_property
    def usual_run(self) -> Cost:
        return measure_command("run", generate_workspace(self.large_size))

    def measure_polars(self) -> Iterator[Result]:
        for size, rounds, target in (
            (self.small_size, 2 * self.rounds + 3, 2),
            (self.large_size, self.rounds, 4),
        ):
            polars, score, run = compare_with_peers(size, rounds, ["polars"]).values()
            costs = f"{score}; Polars {polars}"
            yield Result(
                f"`score`, {size:,}: Polars' speed ×", polars.seconds / score.seconds, target, costs, True
            )
        self.usual_run = run
        yield Result(f"`run`, {size:,}: Polars' speed ×", polars.seconds / run.seconds, 1.5, str(run), True)
        yield Result("the same: Polars' memory ×", run.gigabytes / polars.gigabytes, 0.5, "")

    def measure_shapes(self) -> Iterator[Result]:
        """The text detector's time is the difference between the two `fraud` stages."""
        directory = generate_shape("one review each", self.large_size)
        cost = measure_run(directory)
        yield Result.from_costs("`run`, one review per reviewer: the usual time ×", cost, self.usual_run, 1.5)

        cost = measure_run(generate_shape("gzipped JSON with text", self.large_size))
        detector_seconds = cost.get_stage_seconds()["fraud"] - self.usual_run.get_stage_seconds()["fraud"]
        yield Result(
            "`run`, gzipped JSON with text, without the text detector: the usual time ×",
            (cost.seconds - detector_seconds) / self.usual_run.seconds,
            1.5,
            f"{cost}, of which the detector {detector_seconds:.1f} s",
        )

    def measure_api(self) -> Iterator[Result]:
        usual, long_ids = (
            measure_process(sys.executable, "-c", API, generate_shape(shape, self.large_size))
            for shape in ("usual", "long text ids")
        )
        usual_seconds, seconds = (cost.get_stage_seconds()["score"] for cost in (usual, long_ids))
        costs = f"{seconds:.2f} s; baseline {usual_seconds:.2f} s, both without reading the frames"
        yield Result("Python `score`, long text ids: the usual time ×", seconds / usual_seconds, 1.3, costs)

    def measure_night(self) -> Iterator[Result]:
        """The baseline is the night before, with 99% of the reviews, because a machine's speed drifts."""
        source, expected = (
            generate_shape("two nights", self.large_size),
            generate_files(self.large_size) / TABLES,
        )
        _ = self.usual_run  # publishes the expected tables
        with tempfile.TemporaryDirectory(dir=DATA) as name:
            workspace = Path(shutil.copytree(source, Path(name, "workspace"), copy_function=os.link))
            new_file = (workspace / "reviews-2.csv").rename(Path(name, "new.csv"))
            first_run = measure_command("run", workspace, "--as-of", FIRST_NIGHT)
            new_file.rename(workspace / "reviews-2.csv")
            cost = measure_command("run", workspace)
            difference = call_in_process(get_max_difference, expected, workspace / TABLES)
        assert difference < 1e-9, f"The next night's tables differ from a first run's by {difference}."
        yield Result.from_costs("The next night, 1% new reviews: a first `run` ×", cost, first_run, 0.7)

    def measure_scale(self) -> Iterator[Result]:
        size = 10_000_000 * self.small_size // PAPER_REVIEW_COUNT
        baseline, cost = (measure_run(generate_workspace(count)) for count in (size, 10 * size))
        yield Result.from_costs(f"`run`, {10 * size:,}: the time of a tenth ×", cost, baseline, 11)
        yield Result("the same: peak memory in GB", cost.gigabytes, 4, "")

    def measure_spark(self) -> Iterator[Result]:
        from benchmarks.spark import compare_engines

        local, spark = compare_engines(generate_workspace(self.large_size))
        yield Result.from_costs(f"Spark, {self.large_size:,}: DuckDB's time ×", spark, local, 4)
        local, spark = compare_engines(generate_workspace(100_000))
        yield Result("Spark, 100,000: seconds", spark.seconds, 45, f"DuckDB {local}")


def measure_run(workspace: Path) -> Cost:
    cost = measure_command("run", workspace)
    print(f"{workspace.name}: {cost}\n  stages: {cost.format_stages()}", flush=True)
    reset_workspace(workspace)
    return cost


def run_benchmark() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--reviews", type=int, default=PAPER_REVIEW_COUNT, help="the smallest size")
    parser.add_argument("--rounds", type=int, default=1, help="beside Polars, at ten times that size")
    options = parser.parse_args()
    benchmark, rows = Benchmark(options.reviews, options.rounds), []
    for section in SECTIONS:
        if section in (options.sections or SECTIONS):
            for result in getattr(benchmark, f"measure_{section}")():
                rows.append(result.format_row())
                print(rows[-1], flush=True)
    print("\n| Work | Measured | Target | Met | Time and memory |\n|---|--:|--:|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    run_benchmark()
