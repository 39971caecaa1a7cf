-- A file's most frequent rejection reason, with its first row. One row.
select
    reason,
    count(*) as n_rows,
    min(line) as first_line,
    min_by(raw, line) as first_raw,
    coalesce(first(value order by line), '') as first_value
from incoming_rejects
where file_no = $file_no
group by reason
order by n_rows desc, first_line asc
limit 1
