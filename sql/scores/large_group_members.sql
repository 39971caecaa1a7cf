-- The reviewers of the items in large_groups. One row per item and user.
-- Ordering a large group by user lets Spark share it among tasks.
select
    item_key,
    user_key
from reviews
semi join large_groups using (item_key)
order by item_key, user_key
