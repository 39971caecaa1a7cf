"""Runs a workspace on DuckDB and on a standalone Spark cluster on loopback, and compares every table."""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyspark

from benchmarks.agreement import get_max_difference
from benchmarks.measure import (
    DATA,
    PAPER_REVIEW_COUNT,
    Cost,
    call_in_process,
    generate_workspace,
    measure_command,
)

ENGINE = """
[engine]
name = "spark"
master = "{master}"

[engine.settings]
"spark.executor.memory" = "2g"
"spark.sql.shuffle.partitions" = 8
"spark.eventLog.enabled" = true
"spark.eventLog.compress" = false
"spark.eventLog.dir" = "{events}"
"""


@contextmanager
def start_cluster(scratch: Path) -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """A master and two workers of one core each."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    master = f"spark://127.0.0.1:{port}"
    environment = os.environ | {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
    }

    def start_process(role: str, *options: object) -> subprocess.Popen[bytes]:
        command = [
            f"{environment['SPARK_HOME']}/bin/spark-class",
            f"org.apache.spark.deploy.{role.lower()}.{role}",
        ]
        command += ["--host", "127.0.0.1", "--webui-port", "0", *map(str, options)]
        return subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    processes = [start_process("Master", "--port", port)]
    try:
        for _ in range(120):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.5)
        processes += [
            start_process("Worker", "-c", 1, "-m", "3g", "-d", scratch / f"worker{n}", master) for n in (1, 2)
        ]
        yield master, processes[1:]
    finally:
        for process in processes:
            kill_tree(process)


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def describe_events(directory: Path) -> str:
    tasks: Counter[str] = Counter()
    shuffled = busy = returned = 0
    for file in directory.rglob("events_*"):
        for event in map(json.loads, file.read_text().splitlines()):
            if event["Event"] == "SparkListenerTaskEnd" and (metrics := event.get("Task Metrics")):
                tasks[event["Task Info"]["Executor ID"]] += 1
                shuffled += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
                busy += metrics["Executor Run Time"]
                returned += metrics["Result Size"]
    return (
        f"tasks by executor {dict(tasks)}, {busy / 1e3:.0f} task-seconds, "
        f"{shuffled / 1e6:.0f} MB shuffled, {returned / 1e6:.0f} MB returned to the driver"
    )


def compare_engines(source: Path, kill_after: float | None = None) -> tuple[Cost, Cost]:
    """Return the costs of `run` on DuckDB and on Spark."""
    DATA.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as name, start_cluster(Path(name)) as (master, workers):
        local, spread, events = (Path(name, part) for part in ("duckdb", "spark", "events"))
        for directory in (local, spread, events):
            directory.mkdir()
            for file in source.iterdir():
                if file.is_file() and directory != events:
                    shutil.copyfile(file, directory / file.name)
        with (spread / "crowdcred.toml").open("a") as settings:
            settings.write(ENGINE.format(master=master, events=events.resolve()))
        local_cost = measure_command("run", local)
        print(f"{source.name} on DuckDB: {local_cost}", flush=True)
        if kill_after:
            threading.Timer(kill_after, kill_tree, [workers[0]]).start()
        cost = measure_command("run", spread)
        print(f"  on Spark: {cost} (the driver, Python and Java together); {describe_events(events)}")
        print("  stages:", cost.format_stages())
        print(f"  workers alive at the end: {sum(worker.poll() is None for worker in workers)}")
        difference = call_in_process(
            get_max_difference, local / "reports/latest/tables", spread / "reports/latest/tables"
        )
        print(f"  largest difference: {difference:.1e}", flush=True)
    return local_cost, cost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", type=Path, nargs="*", help="by default, synthetic reviews")
    parser.add_argument("--reviews", type=int, default=10 * PAPER_REVIEW_COUNT)
    parser.add_argument("--kill-after", type=float, help="kill one worker after this many seconds")
    options = parser.parse_args()
    for workspace in options.workspaces or [generate_workspace(options.reviews)]:
        compare_engines(workspace, options.kill_after)
