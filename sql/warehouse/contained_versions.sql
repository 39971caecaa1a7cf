-- The stored versions that each group of loads contains, of the staged pairs with several versions.
-- One row per group, version and load.
with pairs as (
    select * from repeated_pairs semi join conflicting_pairs using (user_key, item_key)
    union
    select * from staged_repeated_pairs
),

versions as materialized (
    select * from stored_reviews semi join pairs using (user_key, item_key)
)

select
    load_ranges.group_id,
    load_ranges.load_id,
    versions.*
from versions
inner join load_ranges on versions.review_no between load_ranges.first_no and load_ranges.last_no
