"""`crowdcred load` from PostgreSQL beside the same synthetic reviews as CSV, and a night by cursor.

Give it the URL of an empty database. It creates and drops the table benchmark_reviews there.
"""

import argparse
import tempfile
from pathlib import Path

import psycopg

from benchmarks.measure import PAPER_REVIEW_COUNT, generate_workspace, measure_command

CREATE_TABLE = """
    create unlogged table benchmark_reviews (
        user_id text, item_id text, rating real, timestamp bigint, version bigint generated always as identity
    )
"""
COPY_ROWS = "copy benchmark_reviews (user_id, item_id, rating, timestamp) from stdin (format csv, header)"
EDIT_ROWS = "update benchmark_reviews set rating = 6 - rating, version = default where version % 100 = 0"
DELETE_ROWS = "delete from benchmark_reviews where version % 10000 = 1"


def create_workspace(directory: Path, location: str) -> Path:
    directory.mkdir()
    (directory / "crowdcred.toml").write_text(f"[reviews]\n{location}\nscale = [1, 5]\n")
    return directory


def compare_loads(connection: psycopg.Connection, url: str, file: Path, directory: Path) -> None:
    with connection.cursor().copy(COPY_ROWS) as copy, file.open("rb") as stream:
        while chunk := stream.read(2**20):
            copy.write(chunk)
    connection.execute("vacuum analyze benchmark_reviews")
    from_csv = measure_command("load", create_workspace(directory / "csv", f'path = "{file}"'))
    location = f'url = "{url}"\ntable = "benchmark_reviews"\ncursor = "version"'
    first = measure_command("load", workspace := create_workspace(directory / "database", location))
    print(f"CSV: {from_csv}\nPostgreSQL: {first}; {first.seconds / from_csv.seconds:.2f} × CSV")
    for name, statement in (("1% edited", EDIT_ROWS), ("0.01% hard-deleted", DELETE_ROWS)):
        connection.execute(statement)
        night = measure_command("load", workspace)
        print(f"{name}: {night}; {night.seconds / first.seconds:.2f} × the first load", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--reviews", type=int, default=10 * PAPER_REVIEW_COUNT)
    options = parser.parse_args()
    file = generate_workspace(options.reviews).resolve() / "reviews.csv"
    with psycopg.connect(options.url, autocommit=True) as connection, tempfile.TemporaryDirectory() as name:
        connection.execute(CREATE_TABLE)
        try:
            compare_loads(connection, options.url, file, Path(name))
        finally:
            connection.execute("drop table benchmark_reviews")


if __name__ == "__main__":
    main()
