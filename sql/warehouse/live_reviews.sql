-- The keys of the stored reviews that are not deleted. One row per user, item and time.
with current_versions as (
    select * from stored_reviews anti join repeated_pairs using (user_key, item_key)
    union all
    select * from stored_reviews semi join repeated_pairs using (user_key, item_key)
    qualify row_number() over (partition by user_key, item_key, reviewed_at order by review_no desc) = 1
)

select
    user_keys.user_id,
    item_keys.item_id,
    current_versions.reviewed_at
from current_versions
inner join user_keys using (user_key)
inner join item_keys using (item_key)
where current_versions.deleted_at is null
