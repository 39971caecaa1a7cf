-- For each review whose current version is absent from the snapshot: a copy of the last version that the
-- snapshot contains, or a deletion if there is none. One row per user, item and time that changes.
with versions as (
    select
        stored_reviews.*,
        absent_versions.review_no is null as is_present
    from stored_reviews
    semi join absent_versions as absent_pairs using (user_key, item_key)
    left join absent_versions using (review_no)
),

states as (
    select
        user_key,
        item_key,
        reviewed_at,
        bool_or(is_present) as has_present_version,
        arg_max(rating, review_no) as last_rating,
        arg_max_null(deleted_at, review_no) as last_deleted_at,
        arg_max(rating, review_no) filter (where is_present) as present_rating,
        arg_max_null(deleted_at, review_no) filter (where is_present) as present_deleted_at
    from versions
    group by user_key, item_key, reviewed_at
)

select
    user_key,
    item_key,
    present_rating as rating,
    reviewed_at,
    cast($first_no + row_number() over () as bigint) as review_no,
    case when has_present_version then present_deleted_at else $deletion_time end as deleted_at,
    cast(null as bigint) as text_hash
from states
where
    case
        when not has_present_version or present_deleted_at is not null then last_deleted_at is null
        else last_deleted_at is not null or last_rating != present_rating
    end
