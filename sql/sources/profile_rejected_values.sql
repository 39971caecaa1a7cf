-- The most frequent values that were rejected for one of $reasons. One row per value.
select
    coalesce(value, '') as rejected_value,
    count(*) as n_rows
from incoming_rejects
where list_contains($reasons, reason)
group by rejected_value
order by n_rows desc, hash(rejected_value) asc
limit 1000
