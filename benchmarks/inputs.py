"""How reading grows with the file, and how soon input past a limit is refused. All data is synthetic.

Usage: python benchmarks/inputs.py [ROWS]    (ROWS is the usual file; ten times as many are read too)
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from pathlib import Path

import duckdb

from pipeline.config.sources import ReviewsSource
from pipeline.sources.files.reader import SourceFile, read_source

HEADER = "user_id,item_id,rating,timestamp\n"
REVIEWS = """
    select 'u' || hash(n) % 200000 as user_id, 'i' || hash(n, 1) % 30000 as item_id,
        1 + hash(n, 2) % 5 as rating, (1e9 + hash(n, 3) % 400000000)::bigint as timestamp
    from range($rows) as numbers (n)
"""
FORMS = {
    "CSV": ("reviews.csv", "*"),
    "gzipped JSON Lines": ("reviews.jsonl.gz", "*"),
    "Parquet": ("reviews.parquet", "*"),
    "CSV, ISO dates": ("iso.csv", "* replace (make_timestamp(timestamp * 1000000) as timestamp)"),
    "CSV, a few rejects": ("faulty.csv", "* replace (if(timestamp % 9999 = 0, 9, rating) as rating)"),
    "CSV, 31/01/2024": (
        "spelled.csv",
        "* replace (strftime(make_timestamp(timestamp * 1000000), '%d/%m/%Y') as timestamp)",
    ),
}
MEMORY_CAP = 2 * 10**9


def cpu_seconds(work: Callable[[duckdb.DuckDBPyConnection], object]) -> float:
    """The better of two runs, over all threads."""
    times = []
    for _ in range(2):
        with duckdb.connect() as connection:
            connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")
            started = time.process_time()
            work(connection)
            times.append(time.process_time() - started)
    return min(times)


def reading_seconds(*paths: Path) -> float:
    source, files = (
        ReviewsSource(path=("reviews",), scale=(1, 5)),
        [SourceFile(path, path.name) for path in paths],
    )
    return cpu_seconds(lambda connection: read_source(connection, source, files, paths[0].parent))


def bare_seconds(path: Path) -> float:
    bare = "create temp table bare as from read_csv(?, all_varchar = true)"
    return cpu_seconds(lambda connection: connection.execute(bare, [str(path)]))


def growth(directory: Path, rows: int) -> None:
    print(f"CPU seconds to read {rows:,} and {10 * rows:,} reviews")
    for form, (name, columns) in FORMS.items():
        seconds = []
        for size in (rows, 10 * rows):
            duckdb.execute(
                f"copy (select {columns} from ({REVIEWS})) to $path",
                {"rows": size, "path": str(directory / name)},
            )
            seconds.append(reading_seconds(directory / name))
        print(f"  {form:20} {seconds[0]:6.2f} {seconds[1]:6.2f}  x{seconds[1] / seconds[0]:.1f}", flush=True)
        if form == "CSV":
            unchecked = bare_seconds(directory / name)
            print(f"    {seconds[1] / unchecked:.2f} times DuckDB's own read_csv, with no checks")
        (directory / name).unlink()
    days = [directory / f"day-{day}.csv" for day in range(1000)]
    for path in days:
        path.write_text(HEADER + "u1,i1,4,1704110400\n" * 100)
    print(f"  1,000 files of 100 reviews: {reading_seconds(*days):.2f}")


def past_limits() -> dict[str, tuple[str, Iterable[str]]]:
    """For each case, the source to replace and its text."""
    good, gigabyte = "u,i,4,1704110400\n" * 50_000, ["x" * 10**6] * 1000
    record = '{"user_id": "u", "item_id": "i", "rating": 4}'
    return {
        "a CSV line of 1 GB": ("reviews", [HEADER, good, *gigabyte]),
        "a JSON line of 1 GB": ("reviews", [f"{record}\n" * 50_000, '{"text": "', *gigabyte]),
        "an array record of 1 GB": ("reviews", ["[", f"{record}," * 50_000, '{"text": "', *gigabyte]),
        "an unclosed quote over 1 GB": ("reviews", chain([HEADER, good, 'u,"'], repeat(good, 1200))),
        "500,000 categories of an item": (
            "items",
            ["item_id,categories\ni,", "|".join(map(str, range(500_000)))],
        ),
        "a hierarchy 100,000 deep": (
            "hierarchy",
            ["category,parent\n", *(f"{n},{n + 1}\n" for n in range(100_000))],
        ),
    }


def refusals(directory: Path) -> None:
    print("Refusals by `crowdcred score` under a 2 GB cap: wall seconds, peak memory")
    for number, (case, (replaced, text)) in enumerate(past_limits().items()):
        (workspace := directory / f"limit-{number}").mkdir()
        sources = {"reviews": [HEADER, "u,i,4,\n"], "items": ["item_id,categories\ni,0\n"], replaced: text}
        for name, parts in sources.items():
            with gzip.open(workspace / name, "wt", compresslevel=1) as file:
                file.writelines(parts)
        sections = "".join(f'[{name}]\npath = "{name}"\n' for name in sources)
        (workspace / "crowdcred.toml").write_text(sections.replace("[reviews]", "[reviews]\nscale = [1, 5]"))
        capped = f'ulimit -d {MEMORY_CAP // 1024} && exec "$0" -m pipeline score --out out'
        started = time.monotonic()
        with subprocess.Popen(
            ["sh", "-c", capped, sys.executable], cwd=workspace, stderr=subprocess.PIPE, text=True
        ) as run:
            message = run.stderr.read().splitlines()[-1]
            _, status, usage = os.wait4(run.pid, 0)
        seconds, megabytes = time.monotonic() - started, usage.ru_maxrss / 1024
        if not status or not message.startswith("Error:"):
            sys.exit(f"{case} was not refused with a sentence: {message}")
        print(
            f"  {case:30} {seconds:5.1f} s {megabytes:5.0f} MB  {message[:100]}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        refusals(Path(scratch))  # first, while this process is small: a child's peak includes its parent's
        growth(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
