-- Scans Parquet files. Their columns follow these four, and are selected by position.
-- One row per record.
select
    stored.file_index,
    null::bigint as line,
    to_json(stored)::varchar as raw,
    null::varchar as parse_error,
    stored.* -- noqa: AM04
from read_parquet($paths, hive_partitioning = false) as stored
