import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from pipeline.engine.named_tables import export_named_table

COLUMNS = {
    "user_key": pa.int32(),
    "category_key": pa.int32(),
    "n_reviews": pa.int32(),
    "expertise": pa.float64(),
}
pairs = st.sets(st.tuples(st.integers(0, 30), st.integers(0, 5))).map(sorted)


@given(pairs, st.sets(st.integers(0, 40)), st.integers(1, 9), st.integers(1, 9))
def test_keys_get_their_names_as_plain_text(tmp_path_factory, pairs, others, score_rows, name_rows):
    """Keys have gaps, some have no row, and the tables' row groups end in different places."""
    directory, files = tmp_path_factory.mktemp("expertise"), {}

    def store_table(table, columns, rows, size):
        files[table] = [directory / table]
        data = pa.Table.from_pylist(
            [dict(zip(columns, row, strict=True)) for row in rows], pa.schema(columns)
        )
        pq.write_table(data, directory / table, row_group_size=size)

    users = sorted({user for user, _ in pairs} | others)
    store_table(
        "users", {"user_key": pa.int32(), "user_id": pa.string()}, [(k, f"é{k}") for k in users], name_rows
    )
    names = [(key, f"c{key}") for key in range(6)]
    store_table("main_categories", {"category_key": pa.int32(), "category": pa.string()}, names, name_rows)
    store_table("expertise_scores", COLUMNS, [(*pair, n, n / 7) for n, pair in enumerate(pairs)], score_rows)

    columns = ["user_id", "category", "n_reviews", "expertise"]
    export_named_table(files, "expertise_scores", columns, directory / "out.parquet")
    written = pq.read_table(directory / "out.parquet")
    assert written.schema.types == [pa.string(), pa.string(), pa.int32(), pa.float64()]
    assert [tuple(row.values()) for row in written.to_pylist()] == [
        (f"é{user}", f"c{category}", n, n / 7) for n, (user, category) in enumerate(pairs)
    ]
