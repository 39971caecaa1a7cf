-- The texts at $row_numbers of one segment. Row groups without any of them are skipped. One row per text.
select
    file_row_number,
    text
from read_parquet($file, hive_partitioning = false)
where file_row_number in $row_numbers
