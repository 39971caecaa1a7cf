"""Times every command, page and Python function on a copy of a workspace that has one reviews file.

Usage: python -m benchmarks.interfaces WORKSPACE
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.interfaces import Calls
from benchmarks.interfaces.commands import list_commands, list_reading_commands, list_writing_commands
from benchmarks.interfaces.functions import list_functions
from benchmarks.interfaces.routes import list_routes
from benchmarks.interfaces.subjects import read_subjects
from benchmarks.measure import DATA


def time_calls(calls: Calls) -> Iterator[tuple[float, str]]:
    for name, call in calls:
        start = time.perf_counter()
        call()
        seconds = time.perf_counter() - start
        print(f"{seconds:8.2f} s  {name}", flush=True)
        yield seconds, name


def time_interfaces(workspace: Path) -> Iterator[tuple[float, str]]:
    yield from time_calls(list_commands(workspace, ["load"], ["run"]))
    subjects = read_subjects(workspace)
    for list_calls in (list_reading_commands, list_functions, list_routes, list_writing_commands):
        yield from time_calls(list_calls(workspace, subjects))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    source_directory = parser.parse_args().workspace
    DATA.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as name:
        for file in filter(Path.is_file, source_directory.iterdir()):
            shutil.copyfile(file, Path(name, file.name))
        slowest = sorted(time_interfaces(Path(name)), reverse=True)[:5]
    print("Slowest:", "; ".join(f"{name} {seconds:.1f} s" for seconds, name in slowest))
