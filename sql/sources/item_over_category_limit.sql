-- The item with the most categories, if it has more than the limit.
-- At limit one row.
with candidates as (
    select item_id
    from incoming_rows
    group by item_id
    having sum(len(paths)) > $max_count
)

select
    min(file_no) as file_no,
    item_id,
    count(distinct lower(path::varchar)) as n_categories
from incoming
inner join candidates using (item_id)
group by item_id
having n_categories > $max_count
order by n_categories desc, item_id asc
limit 1
