"""Whole-process time and peak memory, on synthetic workspaces."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PEERS = Path(__file__).parent / "peers"
DATA = Path(__file__).parent / "data"
PAPER_REVIEW_COUNT = 1_124_555


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    log: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"

    def get_stage_seconds(self) -> dict[str, float]:
        """From the progress lines of one date."""
        return {name: float(seconds) for seconds, name in re.findall(r"took ([\d.]+) s for (\w+)", self.log)}

    def format_stages(self) -> str:
        return ", ".join(f"{name} {seconds:.1f}" for name, seconds in self.get_stage_seconds().items())


def measure_process(*command: object) -> Cost:
    """Memory is the higher of the kernel's peak for one process, and the sampled sum over all of them."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        environment = os.environ | {"CROWDCRED_TIMINGS": "1"}
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=log, env=environment
        )
        sums, done = [0], threading.Event()
        threading.Thread(target=_sample_memory, args=(psutil.Process(process.pid), sums, done)).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        done.set()
        log.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{log.read()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(seconds, max(peak, *sums) / 1e9, log.read())


def measure_command(command: str, workspace: Path, *options: object) -> Cost:
    return measure_process(
        Path(sys.executable).with_name("crowdcred"), *command.split(), "--workspace", workspace, *options
    )


def call_in_process[T](function: Callable[..., T], *arguments: object) -> T:
    """Keep this process small, because a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compute_median_cost(costs: list[Cost]) -> Cost:
    """Return the run with the median time."""
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


def generate_workspace(reviews: int, categories: int = 38) -> Path:
    """A seeded workspace without a warehouse or reports."""
    return reset_workspace(generate_files(reviews, categories))


def generate_files(reviews: int, categories: int = 38) -> Path:
    """The source files of a seeded workspace, generated once and kept."""
    directory = DATA / f"{reviews}-{categories}"
    if not (directory / "crowdcred.toml").exists():
        measure_process(sys.executable, PEERS / "make_reviews.py", directory, reviews, 1, categories)
    return directory


def reset_workspace(workspace: Path) -> Path:
    for name in ("warehouse", "reports", ".crowdcred", "out"):
        shutil.rmtree(workspace / name, ignore_errors=True)
    return workspace


def _sample_memory(process: psutil.Process, sums: list[int], done: threading.Event) -> None:
    while not done.wait(0.5):
        with suppress(psutil.Error):
            sums.append(
                sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])
            )
