"""Small workspaces made from Python values, and their results as plain values."""

import csv
import datetime as dt
import random
from pathlib import Path

import pandas as pd

from pipeline.config.workspace import Workspace
from pipeline.workflows.run import score_date

REVIEW_COLUMNS = ("user_id", "item_id", "rating", "timestamp")
KEYS = {
    "reviewers": ["user_id"],
    "expertise": ["user_id", "category"],
    "groups": ["item_id"],
    "categories": ["category", "parent"],
    "calibrated_items": ["item_id"],
    "calibrated_reviewers": ["user_id"],
}
LATE_DATE = dt.date(2026, 1, 1)


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_reviews(directory, name, rows):
    write_csv(directory / "incoming" / name, REVIEW_COLUMNS, rows)


def write_items(directory, items):
    write_csv(
        directory / "items.csv", ("item_id", "categories"), [(i, "|".join(c)) for i, c in items.items()]
    )


def make_workspace(directory, reviews, items=None, reference=None, hierarchy=None, extra=""):
    """Ratings are from 1 to 5, and reference scores from 0 to 100."""
    write_reviews(directory, "reviews.csv", reviews)
    settings = '[reviews]\npath = "incoming/*.csv"\nscale = [1, 5]\n'
    if items:
        write_items(directory, items)
        settings += '[items]\npath = "items.csv"\n'
    if reference:
        write_csv(directory / "reference.csv", ("item_id", "score"), reference)
        settings += '[reference]\npath = "reference.csv"\nscale = [0, 100]\n'
    if hierarchy:
        write_csv(directory / "hierarchy.csv", ("category", "parent"), hierarchy)
        settings += '[hierarchy]\npath = "hierarchy.csv"\n'
    (directory / "crowdcred.toml").write_text(settings + extra, encoding="utf-8")
    return directory


def generate_random_data(seed, reviews=600, users=80, items=40, days=10):
    """Synthetic reviews from 2024-01-01 on, a catalogue, and reference scores."""
    rng = random.Random(seed)
    rows = [
        (
            f"u{int(users * rng.random() ** 2)}",
            f"i{int(items * rng.random() ** 2)}",
            rng.randint(1, 5),
            (dt.datetime(2024, 1, 1) + dt.timedelta(seconds=rng.randrange(days * 86_400))).isoformat(),
        )
        for _ in range(reviews)
    ]
    catalogue = {f"i{item}": rng.sample("ABCDEF", rng.randint(0, 3)) for item in range(items)}
    return rows, catalogue, [(f"i{item}", rng.randint(0, 100)) for item in range(0, items, 2)]


def read_tables(directory):
    """Every Parquet table of a directory, in the order of its key."""
    tables = {file.stem: pd.read_parquet(file) for file in Path(directory).glob("*.parquet")}
    assert tables, f"no tables in {directory}"
    return {
        name: table.sort_values(KEYS.get(name, list(table.columns)), ignore_index=True)
        for name, table in tables.items()
    }


def read_published_tables(directory, date="latest"):
    return read_tables(directory / "reports" / str(date) / "tables")


def score_workspace(directory, date=LATE_DATE):
    score_date(Workspace.open(directory), date, directory / "out")
    return read_tables(directory / "out")


def assert_same_tables(found, expected, tolerance=1e-9):
    assert found.keys() == expected.keys()
    for name in expected:
        pd.testing.assert_frame_equal(found[name], expected[name], rtol=0, atol=tolerance, obj=name)
