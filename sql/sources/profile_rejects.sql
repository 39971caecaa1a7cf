-- The number of rejected rows for each reason. One row per reason.
select
    reason,
    count(*) as n_rows
from incoming_rejects
group by reason
order by n_rows desc, reason asc
