-- How the stored reviews differ with and without the versions in `changed_reviews`. One row.
with changed_pairs as (
    select * from repeated_pairs semi join changed_reviews using (user_key, item_key)
),

versions as (
    select
        stored_reviews.*,
        changed_reviews.review_no is null as is_other
    from stored_reviews
    semi join changed_pairs using (user_key, item_key)
    left join changed_reviews using (review_no)
),

repeated_states as (
    select
        user_key,
        item_key,
        reviewed_at,
        arg_max(rating, review_no) as rating,
        arg_max(rating, review_no) filter (where is_other) as old_rating,
        arg_max_null(deleted_at, review_no) as deleted_at,
        arg_max_null(deleted_at, review_no) filter (where is_other) as old_deleted_at,
        coalesce(arg_max(text_hash, review_no), 0)
        != coalesce(arg_max(text_hash, review_no) filter (where is_other), 0) as is_text_edited
    from versions
    group by user_key, item_key, reviewed_at
),

differences as (
    select
        reviewed_at,
        coalesce(rating != old_rating, coalesce(rating, old_rating) is not null)
        or (is_text_edited and deleted_at is null) as is_edited,
        rating is not null and coalesce(
            deleted_at != old_deleted_at, coalesce(deleted_at, old_deleted_at) is not null
        ) as is_deletion_changed,
        least(nullif(deleted_at, $pending_time), nullif(old_deleted_at, $pending_time)) as deleted_at
    from repeated_states
    union all
    select
        reviewed_at,
        rating is not null as is_edited,
        false as is_deletion_changed,
        null as deleted_at
    from changed_reviews anti join repeated_pairs using (user_key, item_key)
),

removed_pairs as (
    select 1 from repeated_states
    group by user_key, item_key
    having bool_or(old_rating is not null and old_deleted_at is null) and bool_and(deleted_at is not null)
)

select
    cast(
        cast(min(coalesce(reviewed_at, timestamp '0001-01-01')) filter (where is_edited) as date) as varchar
    ) as edited_since,
    cast(
        cast(min(deleted_at) filter (where is_deletion_changed and not is_edited) as date) as varchar
    ) as deleted_since,
    count(*) filter (where is_edited or is_deletion_changed) as n_changed,
    (select count(*) from removed_pairs) as n_removed
from differences
