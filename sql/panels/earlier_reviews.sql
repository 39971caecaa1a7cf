-- The reviews before the cutoff, without the holdout items. One row per user and item.
select
    user_key,
    item_key,
    rating,
    reviewed_at
from split_reviews
anti join holdout_items using (item_key)
where earlier
order by user_key, item_key
