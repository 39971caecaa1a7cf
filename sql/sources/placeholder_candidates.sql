-- The user ids that have a placeholder's name or many repeats, in every $step-th row. In a sample, many rows
-- suffice. If there are any, the most active other ids are included for comparison. One row per id.
with counts as (
    select
        user_id,
        count(*) as n_rows,
        count(distinct item_id) as n_items,
        lower(user_id) in (select unnest($names::varchar[])) as has_placeholder_name
    from incoming
    where position % $step = 0 and not is_deleted and not starts_with(user_id, 'anonymous:')
    group by user_id
)

select user_id
from counts
qualify bool_or(has_placeholder_name or n_rows - if($step = 1, n_items, 0) >= $min_count) over ()
order by has_placeholder_name desc, n_rows desc, user_id asc
limit $max_count
