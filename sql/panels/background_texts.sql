-- A sample of the holdout texts, to tell an item's own phrases from those of any review.
-- One row per user and item.
select
    item_key,
    left(holdout_reviews.text, 5000) as text
from holdout_reviews
inner join all_users using (user_key)
inner join all_items using (item_key)
where holdout_reviews.text != ''
order by md5(all_users.user_id || ' ' || all_items.item_id)
limit $max_rows
