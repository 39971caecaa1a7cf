-- Scans delimited files without sniffing. Any structural error aborts the scan.
-- One row per record.
select
    *, -- noqa: AM04
    file_index,
    null::bigint as line,
    null::varchar as raw,
    null::varchar as parse_error
from read_csv(
    $paths, columns = $columns, delim = $delimiter, quote = $quote, escape = $quote, skip = $header_lines,
    header = false, auto_detect = false, strict_mode = true, hive_partitioning = false,
    compression = $compression, max_line_size = $max_line_bytes, buffer_size = $buffer_bytes
)
