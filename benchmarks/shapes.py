"""Every command and the Python API on awkward shapes of data, beside the usual shape of the same size."""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.measure import (
    DATA,
    PAPER_REVIEW_COUNT,
    call_in_process,
    generate_files,
    measure_command,
    measure_process,
    reset_workspace,
)

# Each shape rewrites the usual workspace, whose tables are `reviews`, `items` and `reference`.
SHAPES = {
    "usual": "",
    "1,300 categories in a hierarchy": """
        copy (select 'k' || n as category, 'k' || (n // 8) as parent from range(8, 1300) as t(n))
        to 'hierarchy.csv';
        copy (select item_id, concat_ws('|', 'k' || hash(item_id) % 1300, 'k' || hash(item_id, 1) % 200)
              as categories from items) to 'items.csv'""",
    "1,300 flat categories": """
        copy (select item_id, concat_ws('|', 'k' || hash(item_id) % 1300, 'k' || hash(item_id, 1) % 200,
              'k' || hash(item_id, 2) % 20) as categories from items) to 'items.csv'""",
    "one reviewer with 100,000 reviews": """
        copy (from reviews where rowid >= 100000 union all
              select 'u1', 'i' || rowid, rating, timestamp from reviews where rowid < 100000)
        to 'reviews.csv'""",
    "one item with a million reviewers": """
        copy (from reviews where rowid >= 1000000 union all
              select 'u' || rowid, 'i1', rating, timestamp from reviews where rowid < 1000000)
        to 'reviews.csv'""",
    "one review each": """
        copy (select * replace ('u' || rowid as user_id) from reviews) to 'reviews.csv'""",
    "5% rated again, 5% duplicates": """
        copy (from reviews where rowid % 20 > 1
              union all from reviews where rowid % 20 = 2
              union all select * replace (timestamp + 9 as timestamp) from reviews where rowid % 20 = 3)
        to 'reviews.csv'""",
    "ISO dates and one bad row": """
        copy (select user_id, item_id, if(rowid = 1000000, 9, rating) as rating,
              make_timestamp(timestamp * 1000000) as timestamp from reviews) to 'reviews.csv'""",
    "Parquet": "copy reviews to 'reviews.parquet'",
    "long text ids": """
        create macro long(id) as case when id in ('u1', 'i1') then id else sha256(id) end;
        copy (select * replace (long(user_id) as user_id, long(item_id) as item_id) from reviews)
        to 'reviews.csv';
        copy (select * replace (long(item_id) as item_id) from items) to 'items.csv';
        copy (select * replace (long(item_id) as item_id) from reference) to 'reference.csv'""",
    "gzipped JSON with text": """
        copy (select *, repeat(md5(user_id || item_id) || ' ', 10) as text from reviews)
        to 'reviews.jsonl.gz'""",
    "two nights": """
        copy (from reviews where timestamp < 1397001600) to 'reviews-1.csv';
        copy (from reviews where timestamp >= 1397001600) to 'reviews-2.csv'""",
    "1,000 daily files": """
        copy (select *, timestamp % 1000 as day from reviews) to 'days' (format csv, partition_by day)""",
}
FIRST_NIGHT = "2014-04-08"  # the last date in reviews-1.csv, which has 99% of the reviews
PATHS = {
    "two nights": "reviews-*.csv",
    "Parquet": "reviews.parquet",
    "gzipped JSON with text": "reviews.jsonl.gz",
    "1,000 daily files": "days/*/*.csv",
}
API = """
import sys, time, pandas as pd
from pipeline.api import score
frames = [pd.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("reviews", "items")]
start = time.perf_counter()
score(*frames, scale=(1, 5))
print(f"took {time.perf_counter() - start:.2f} s for score", file=sys.stderr)
"""


def write_shape(typical_directory: Path, directory: Path, shape: str) -> None:
    with duckdb.connect() as sql:
        for table in ("reviews", "items", "reference"):
            sql.read_csv(shutil.copy(typical_directory / f"{table}.csv", directory)).create(table)
        sql.execute(SHAPES[shape].replace(" to '", f" to '{directory}/") or "select 1")
    settings = (
        (typical_directory / "crowdcred.toml")
        .read_text()
        .replace("reviews.csv", PATHS.get(shape, "reviews.csv"))
    )
    hierarchy = '[hierarchy]\npath = "hierarchy.csv"\n' * (directory / "hierarchy.csv").exists()
    (directory / "crowdcred.toml").write_text(settings + hierarchy)


def generate_shape(shape: str, reviews: int) -> Path:
    """A workspace of that shape, generated once and kept."""
    directory = DATA / f"{reviews}-{'-'.join(re.findall(r'\w+', shape))}"
    if not (directory / "crowdcred.toml").exists():
        directory.mkdir(parents=True, exist_ok=True)
        call_in_process(write_shape, generate_files(reviews), directory, shape)
    return reset_workspace(directory)


def time_shape(shape: str, reviews: int, engine: str) -> None:
    source = generate_shape(shape, reviews)
    with tempfile.TemporaryDirectory(dir=DATA) as name:
        directory = Path(shutil.copytree(source, name, dirs_exist_ok=True))
        with (directory / "crowdcred.toml").open("a") as settings:
            settings.write(engine)
        costs = {"run": measure_command("run", directory)}
        for command in ("explain reviewer u1", "explain item i1", "panel --size 8", "status"):
            costs[command] = measure_command(command, directory)
        if shape not in PATHS and not (directory / "hierarchy.csv").exists():
            costs["Python API"] = measure_process(sys.executable, "-c", API, directory)
    slowest = sorted(costs["run"].get_stage_seconds().items(), key=lambda stage: -stage[1])[:3]
    print(f"{shape}\n  " + "; ".join(f"{command} {cost}" for command, cost in costs.items()))
    print(
        "  slowest stages:", ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in slowest), flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--reviews", type=int, default=PAPER_REVIEW_COUNT)
    parser.add_argument("--memory", default="4GB", help="the memory setting of the commands")
    options = parser.parse_args()
    for member in options.shapes:
        time_shape(member, options.reviews, f'[engine]\nmemory = "{options.memory}"\n')
