-- Scans normalized files. Records of JSON that is not JSON Lines are prefixed with their line number.
-- One row per line.
select
    file_index,
    case when $has_line_numbers then split_part(text, chr(31), 1)::bigint end as line,
    case when $has_line_numbers then split_part(text, chr(31), 2) else text end as raw
from read_csv(
    $paths, columns = { 'text': 'varchar' }, delim = '', quote = '', escape = '', new_line = '\n',
    header = false, auto_detect = false, hive_partitioning = false, compression = 'uncompressed',
    max_line_size = 4 * $max_line_bytes, buffer_size = 4 * $max_line_bytes
)
