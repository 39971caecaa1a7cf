-- The item $item_id, and its number of later reviewers with an earlier review of another item.
-- One row, or none if the item has no review.
with target as (
    select
        item_key,
        item_id,
        title
    from all_items
    where item_id = $item_id
),

users_with_history as (
    select distinct user_key
    from split_reviews
    anti join target using (item_key)
    where earlier
),

pool as (
    select count(*) as pool_size
    from split_reviews
    semi join target using (item_key)
    semi join users_with_history using (user_key)
    where later
)

select
    target.*,
    pool.pool_size
from target
cross join pool
