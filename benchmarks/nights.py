"""Simulates a year of nightly runs on synthetic reviews, with late files, invalid files, downtime and kills.

Usage: python -m benchmarks.nights append|export; --help lists the options that shorten it.
"""

import argparse
import datetime as dt
import logging
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from unittest.mock import patch

import pyarrow.parquet as pq

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.views.status import get_workspace_status
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.workflows import nightly
from pipeline.workflows.backfill import plan_backfill, publish_dates
from tests.support.workspaces import (
    assert_same_tables,
    generate_random_data,
    make_workspace,
    read_published_tables,
    write_reviews,
)

FIRST_DATE = dt.date(2024, 1, 1)
REVIEWS_PER_NIGHT = 10
SETTINGS = "[engine]\nthreads = 1\n"
# The chance that a night has each event. Each also occurs once early in the published period.
EVENT_RATES = {"late file": 0.04, "invalid file": 0.02, "kill": 0.02, "downtime": 0.015}
QUIET_NIGHTS = 5  # at both ends, so that every late file arrives and every outage ends


class Simulation:
    def __init__(self, root: Path, mode: str, night_count: int, published_count: int) -> None:
        self.root, self.mode, self.random = root, mode, random.Random(1)
        self.dates = [FIRST_DATE + dt.timedelta(days=index) for index in range(night_count)]
        self.reviews, *self.catalogue = generate_random_data(
            1, REVIEWS_PER_NIGHT * night_count, users=1_000, items=200, days=night_count
        )
        self.first_published_index = max(night_count - published_count, 0)
        self.reviews.sort(key=lambda review: review[3])
        self.delivered_rows: list[tuple] = []
        self.pending_rows: dict[int, list[tuple]] = {}  # by the index of the night on which they arrive
        self.events: Counter[str] = Counter()
        self.load_seconds: list[float] = []
        self.workspace = Workspace.open(make_workspace(root, [], *self.catalogue, extra=SETTINGS))
        (root / "incoming/reviews.csv").unlink()

    def run_nights(self) -> None:
        resume_index = 0
        print("night  reviews  warehouse bytes  lineage rows  stored rejects  load CPU s")
        for index, date in enumerate(self.dates):
            is_quiet = not QUIET_NIGHTS <= index < len(self.dates) - QUIET_NIGHTS
            offset = index - self.first_published_index
            events = {
                name
                for position, (name, rate) in enumerate(EVENT_RATES.items(), 1)
                if (self.random.random() < rate or offset == 2 * position + QUIET_NIGHTS) and not is_quiet
            }
            if offset < 0:
                events.discard("kill")
            self.events.update(events)
            self.deliver_files(index, events)
            if "downtime" in events:
                resume_index = index + self.random.randint(1, 4)
            if index < resume_index and offset:  # the first nightly run marks the start of the record
                self.events["night without a run"] += 1
            elif offset < 0:
                self.measure_load(self.workspace, skip_invalid_files=True, as_of=date)
            elif "kill" in events:
                self.kill_run(date)
            else:
                self.run_night(date)
            if (index + 1) % max(len(self.dates) // 5, 1) == 0:
                self.print_sizes(index + 1)

    def deliver_files(self, index: int, events: set[str]) -> None:
        date = self.dates[index]
        rows = [review for review in self.reviews if review[3].startswith(str(date))]
        if "late file" in events:
            self.pending_rows.setdefault(index + self.random.randint(1, 4), []).extend(rows[::2])
            rows = rows[1::2]
        rows += self.pending_rows.pop(index, [])
        if index % 5 == 4:
            rows.append((f"u{index}", "i1", "invalid rating", str(date)))
        self.delivered_rows += rows
        if self.mode == "append":
            write_reviews(self.root, f"{date}.csv", rows)
        else:
            write_reviews(self.root, "export.csv", self.delivered_rows)
        invalid_file = self.root / "incoming/invalid.csv"
        invalid_file.unlink(missing_ok=True)
        if "invalid file" in events:
            invalid_file.write_text(f"unknown,columns\n{index},0\n")

    def measure_load(self, workspace: Workspace, **options) -> list:
        start_time = time.process_time()
        loads = load_sources(workspace, **options)
        self.load_seconds.append(time.process_time() - start_time)
        return loads

    def run_night(self, date: dt.date) -> None:
        try:
            with patch.object(nightly, "load_sources", self.measure_load):
                nightly.run_night(self.workspace, date)
        except RunError as error:
            if error.code != "skipped_files":
                raise
            self.events["failed night"] += 1

    def kill_run(self, date: dt.date) -> None:
        """Kill a real process shortly after it starts a random step. Nobody retries it."""
        command = [
            sys.executable,
            "-m",
            "pipeline",
            "nightly",
            "--as-of",
            str(date),
            "--workspace",
            self.root,
        ]
        step = self.random.choice(["reviews:", " as_of ", " calibration ", " publish "])
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            next(line for line in process.stderr if step in line)
            time.sleep(self.random.random() / 20)
            process.kill()

    def print_sizes(self, night_count: int) -> None:
        directory = self.workspace.warehouse
        manifest = read_manifest_cache(directory)
        review_count, lineage_count, reject_count = (
            sum(pq.read_metadata(path).num_rows for path in manifest.get_segment_paths(directory, table))
            for table in ("stored_reviews", "load_lineage", "rejects")
        )
        size = sum(path.stat().st_size for path in directory.rglob("*"))
        print(
            f"{night_count:5} {review_count:8,} {size:16,} {lineage_count:13,} {reject_count:15,}",
            f"{median(self.load_seconds[-30:]):11.3f}",
            flush=True,
        )

    def verify_result(self, reference_root: Path, step: int) -> None:
        status = get_workspace_status(self.workspace)
        print(dict(self.events))
        print(f"{len(status.published)} dates, {len(status.stale)} stale, {len(status.missing)} missing")
        expected_dates = self.dates[self.first_published_index :]
        assert status.published == expected_dates and not status.stale and not status.missing

        reference = Workspace.open(
            make_workspace(reference_root, self.reviews, *self.catalogue, extra=SETTINGS)
        )
        dates = list(publish_dates(reference, plan_backfill(reference, expected_dates[::-step][::-1])))
        for date in dates:
            assert_same_tables(
                read_published_tables(self.root, date), read_published_tables(reference_root, date)
            )
        print(f"{len(dates)} dates equal those of a fresh backfill.")


def run_benchmark() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["append", "export"], help="a file per night, or a full export")
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--publish-last", type=int, help="only load on the nights before the last N")
    parser.add_argument("--no-figures", action="store_true", help="skip drawing")
    parser.add_argument("--compare-every", type=int, default=1, help="compare every Nth date with a backfill")
    parser.add_argument("--directory", type=Path, help="keep the workspaces in this new directory")
    options = parser.parse_args()
    logging.getLogger("crowdcred").setLevel(logging.ERROR)
    with ExitStack() as stack:
        directory = options.directory or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.no_figures:
            stack.enter_context(patch("pipeline.report.figures.stage.draw_figures", lambda _: None))
        simulation = Simulation(
            directory / "nights", options.mode, options.nights, options.publish_last or options.nights
        )
        simulation.run_nights()
        simulation.verify_result(directory / "backfill", options.compare_every)


if __name__ == "__main__":
    run_benchmark()
