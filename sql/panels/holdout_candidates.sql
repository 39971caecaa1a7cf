-- The items with the most later reviewers who also have an earlier review. One row per item.
with users_with_history as (
    select distinct user_key from split_reviews
    where earlier
),

pools as (
    select
        item_key,
        count(*) as pool
    from split_reviews
    semi join users_with_history using (user_key)
    where later
    group by item_key
)

select
    item_key,
    all_items.item_id,
    all_items.title
from pools
inner join all_items using (item_key)
where pools.pool >= $min_pool
order by pools.pool desc, all_items.item_id asc
limit $max_rows
