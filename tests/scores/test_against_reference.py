import datetime as dt
import math

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.scores import group_stage
from tests.scores import slow_reference
from tests.support.workspaces import KEYS, generate_random_data, make_workspace, score_workspace

ITEMS = [f"i{n}" for n in range(7)]
CATEGORIES = "ABCDEFG"
TIMES = [None, "2024-01-01T00:00:00", "2024-01-02T23:59:59", "2024-01-03T00:00:00"]

reviews = st.lists(
    st.tuples(
        st.sampled_from(["7", "007", "u", "NA", "é"]),
        st.sampled_from(ITEMS),
        st.sampled_from([1, 2, 3.5, 5]),
        st.sampled_from(TIMES),
    ),
    max_size=30,
).map(lambda rows: [("u", "i0", 4, TIMES[1]), *rows])
categories = st.lists(st.sampled_from(CATEGORIES), max_size=4)
catalogues = st.fixed_dictionaries({"i0": categories}, optional=dict.fromkeys(ITEMS[1:], categories))
references = st.lists(st.tuples(st.sampled_from(ITEMS), st.integers(0, 100)), max_size=6).map(
    lambda rows: [("i0", 50), *rows] if rows else []
)
# A parent comes earlier in the alphabet than its child, so there is no cycle.
edges = [(child, parent) for child in CATEGORIES for parent in CATEGORIES if parent < child]
hierarchies = st.just([]) | st.lists(st.sampled_from(edges), min_size=1, max_size=9, unique=True)


def assert_matches_reference(directory, data, date):
    score_workspace(directory, dt.date.fromisoformat(date))
    for name, expected in slow_reference.compute_scores(*data, date).items():
        rows = pq.read_table(directory / "out" / f"{name}.parquet").to_pylist()
        assert len(rows) == len(expected)
        for row in rows:
            key = tuple(row[column] for column in KEYS[name])
            wanted = expected[key if len(key) > 1 else key[0]]
            assert {column: row[column] for column in wanted} == pytest.approx(wanted, abs=1e-9), (name, key)
            assert all(math.isfinite(value) for value in row.values() if isinstance(value, float))
            assert all(0 <= (row.get(column) or 0) <= 1 for column in ("diversity", "expertise", "ediv"))


@settings(max_examples=50)
@given(st.tuples(reviews, catalogues, references, hierarchies), st.sampled_from(["2024-01-02", "2024-01-03"]))
def test_random_small_inputs(tmp_path_factory, data, date):
    assert_matches_reference(make_workspace(tmp_path_factory.mktemp("random"), *data), data, date)


def test_groups_too_large_for_one_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(group_stage, "LARGE_GROUP_SIZE", 12)
    monkeypatch.setattr(group_stage, "BATCH_CELLS", 60)
    data = (*generate_random_data(1), [])
    assert_matches_reference(make_workspace(tmp_path, *data), data, "2024-01-08")


def test_a_wide_catalogue(tmp_path):
    rows, items, reference = generate_random_data(2)
    wide = {item: [f"c{(n * 37 + k) % 1300}" for k in range(30)] for n, item in enumerate(items)}
    data = (rows[:150], wide, reference, [])
    assert_matches_reference(make_workspace(tmp_path, *data), data, "2024-02-01")
