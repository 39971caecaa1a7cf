-- The rejected rows with their line numbers: the index among the file's rows, plus the skipped lines.
-- `user_id` is null if the source has none, or the line could not be split. One row per rejected row.
with offsets as (
    select
        file_no,
        min(row_no) as first_row_no,
        ($skipped_lines::bigint[])[list_position($file_nos::int[], file_no)] as skipped_lines
    from file_rows
    group by file_no
),

rejected as (
    select * from file_rows
    where rejection_reason is not null
    union all by name
    select null::varchar as user_id
    where false
)

select
    file_no,
    coalesce(line, skipped_lines + row_no - first_row_no + 1) as line,
    rejection_reason as reason,
    raw,
    nullif(user_id, '') as user_id,
    trim(rejected_value) as value
from rejected
inner join offsets using (file_no)
order by file_no, row_no
