-- Without dates, any review may be held out, and those of other items are history.
-- One row per user and item.
select
    user_key,
    item_key,
    rating,
    reviewed_at,
    true as earlier,
    true as later
from all_reviews
