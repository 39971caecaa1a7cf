-- The later reviews of the holdout items, with their text if any. One row per user and item.
with later_reviews as (
    select * from split_reviews
    semi join holdout_items using (item_key)
    where later
)

select
    later_reviews.user_key,
    later_reviews.item_key,
    later_reviews.rating,
    coalesce(arg_max(stored_texts.text, stored_texts.review_no), '') as text
from later_reviews
left join stored_texts
    on
        later_reviews.user_key = stored_texts.user_key
        and later_reviews.item_key = stored_texts.item_key
        and later_reviews.reviewed_at is not distinct from stored_texts.reviewed_at
group by later_reviews.user_key, later_reviews.item_key, later_reviews.rating
