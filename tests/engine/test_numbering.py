from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.config.settings import EngineSettings
from pipeline.engine.factory import create_engine


@settings(max_examples=20)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=4).map(sorted), st.integers(0, 2**30))
def test_rows_are_numbered_consecutively_across_files(tmp_path_factory, ends, first_key):
    """Some files are empty, as Spark may leave them."""
    directory, ids = tmp_path_factory.mktemp("numbering"), [f"u{index}" for index in range(ends[-1])]
    files = [directory / f"part-{index}.parquet" for index in range(len(ends))]
    for file, (start, stop) in zip(files, pairwise([0, *ends]), strict=True):
        pq.write_table(pa.table({"id": pa.array(ids[start:stop], pa.string())}), file, row_group_size=3)

    with create_engine(directory / "tables", EngineSettings()) as engine:
        engine.attach_table("ids", files)
        engine.number_rows("ids", "keys", "key", first_key)
        actual = engine.read_table("keys").to_pydict()

    assert actual == {"key": list(range(first_key, first_key + len(ids))), "id": ids}
