-- How much was flagged as a brigade. One row.
select
    count(distinct item_key) as items,
    cast(coalesce(sum(accounts), 0) as bigint) as ratings
from brigades
