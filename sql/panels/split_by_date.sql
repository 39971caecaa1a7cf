-- The reviews, marked as later if made after the day $cutoff. Undated ones are earlier.
-- One row per user and item.
select
    user_key,
    item_key,
    rating,
    reviewed_at,
    coalesce(cast(reviewed_at as date) <= $cutoff, true) as earlier,
    coalesce(cast(reviewed_at as date) > $cutoff, false) as later
from all_reviews
