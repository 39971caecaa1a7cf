-- Pairs that now have several stored versions, of which a snapshot uses one. One row per user and item.
select
    user_key,
    item_key
from stored_reviews
semi join conflicting_pairs using (user_key, item_key)
anti join repeated_pairs using (user_key, item_key)
group by user_key, item_key
having count(*) > 1
