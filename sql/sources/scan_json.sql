-- Scans JSON files. Malformed JSON aborts the scan.
-- One row per record.
select
    file_index,
    null::bigint as line,
    json::varchar as raw
from read_json_objects(
    $paths, format = $json_format, compression = $compression, hive_partitioning = false,
    maximum_object_size = $max_line_bytes
)
