-- The numbers of rows read, rejected and unrated. One row per file with rows.
with totals as (
    select
        file_no,
        count(accepted) as n_read,
        count(*) filter (where not accepted) as n_excluded
    from file_rows
    group by file_no
),

rejects as (
    select
        file_no,
        count(*) as n_rejected
    from incoming_rejects
    group by file_no
)

select
    file_no,
    n_read,
    coalesce(n_rejected, 0) as n_rejected,
    n_excluded - coalesce(n_rejected, 0) as n_unrated
from totals
left join rejects using (file_no)
order by file_no
