-- The reviewers of the items that fit in a batch. One row per item and user.
select
    item_key,
    user_key
from reviews
anti join large_groups using (item_key)
order by item_key
