-- Staged pairs with more than one version, staged or stored. One row per user and item.
select
    user_key,
    item_key
from staged_repeated_pairs
union
select
    user_key,
    item_key
from stored_reviews semi join candidates using (user_key, item_key)
