"""Reads and edits a test workspace's warehouse and sources, without the cost of scoring."""

import datetime as dt

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.engine.queries import read_query
from pipeline.warehouse.manifest_cache import read_manifest_cache

CONNECTION = duckdb.connect(config={"threads": 1}).execute("create table critics (user_id varchar)")


def read_stored_table(directory, table):
    return _read_segments(directory, table).to_pylist()


def read_ids(directory, kind):
    return {row[f"{kind}_key"]: row[f"{kind}_id"] for row in read_stored_table(directory, f"{kind}_keys")}


def read_reviews(directory, dates):
    """Return {(user_id, item_id): (time, rating)} for each date, from the snapshot's own query."""
    for table in ("stored_reviews", "repeated_pairs", "user_keys"):
        CONNECTION.register(table, _read_segments(directory, table))
    user_ids, item_ids, reviews = read_ids(directory, "user"), read_ids(directory, "item"), {}
    for date in dates:
        parameters = {
            "until": dt.datetime.combine(date + dt.timedelta(days=1), dt.time()),
            "is_critic": False,
        }
        rows = CONNECTION.execute(read_query("warehouse/snapshot/reviews"), parameters).fetchall()
        reviews[date] = {
            (user_ids[user], item_ids[item]): (time, rating) for user, item, rating, time in rows
        }
        assert len(reviews[date]) == len(rows)
    return reviews


def read_ratings(directory, date="2025-01-01"):
    """Return the rating of each item as of a date. Each item must have one reviewer."""
    [reviews] = read_reviews(directory, [dt.date.fromisoformat(date)]).values()
    ratings = {item_id: rating for (_, item_id), (_, rating) in reviews.items()}
    assert len(ratings) == len(reviews)
    return ratings


def append_text(path, text):
    with path.open("a") as file:
        file.write(text)


def edit_settings(directory, old, new):
    path = directory / "crowdcred.toml"
    path.write_text(path.read_text().replace(old, new, 1))


def _read_segments(directory, table):
    warehouse = directory / "warehouse"
    paths = read_manifest_cache(warehouse).get_segment_paths(warehouse, table)
    return pa.concat_tables(
        [pq.ParquetFile(path).read(use_threads=False) for path in paths], promote_options="default"
    )
