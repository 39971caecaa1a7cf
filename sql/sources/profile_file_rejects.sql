-- The number of rows that were rejected for $reason. One row per file that has any.
select
    file_no,
    count(*) as n_rows
from incoming_rejects
where reason = $reason
group by file_no
