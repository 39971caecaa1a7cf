import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.engine.partitions import count_sorted_keys, partition_table


def write_parquet(directory, keys, row_group_size):
    file = directory / f"{uuid.uuid4()}.parquet"
    table = pa.table({"key": pa.array(keys, pa.int32()), "row": pa.array(range(len(keys)), pa.int32())})
    pq.write_table(table, file, row_group_size=row_group_size)
    return [file]


@given(st.lists(st.integers(0, 20)).map(sorted), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_batches_cover_the_table_once_and_keep_keys_whole(tmp_path, keys, row_group_size, rows, whole_keys):
    partitions = partition_table(write_parquet(tmp_path, keys, row_group_size), "key", 3, rows, whole_keys)
    batches = [
        batch.to_pydict() for partition in partitions for batch in partition.iterate_batches(None, rows)
    ]
    assert [row for batch in batches for row in batch["row"]] == list(range(len(keys)))
    if whole_keys:
        assert sum(len(set(batch["key"])) for batch in batches) == len(set(keys))


def test_an_unsorted_table_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not sorted"):
        partition_table(write_parquet(tmp_path, [5, 6, 1, 2], 2), "key", 1, 1)


@given(st.lists(st.integers(0, 9)) | st.lists(st.integers(0, 9)).map(sorted), st.integers(1, 9))
def test_keys_are_counted_only_where_they_are_in_order(tmp_path, keys, row_group_size):
    expected = len(set(keys)) if keys == sorted(keys) else None
    assert count_sorted_keys(write_parquet(tmp_path, keys, row_group_size), "key") == expected


def test_a_file_that_takes_anothers_place_is_read_by_its_own_footer(tmp_path):
    for keys in ([1, 2], [3, 3, 4, 5, 6]):
        file = write_parquet(tmp_path, keys, 2)[0].replace(tmp_path / "table.parquet")
        assert count_sorted_keys([file], "key") == len(set(keys))
