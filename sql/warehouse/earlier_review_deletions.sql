-- A deletion for each review that precedes a newly deleted one of the same user and item, unless the
-- deleting file contains it. One row per user, item and time.
with filtered as (
    select cast($first_load_id + file_no as bigint) * $span + position as review_no
    from incoming
    where is_filtered
),

deletions as (
    select * from accepted_reviews semi join repeated_pairs using (user_key, item_key)
    where deleted_at is not null
),

states as (
    select
        user_key,
        item_key,
        reviewed_at,
        max(review_no) as review_no,
        arg_max_null(deleted_at, review_no) as deleted_at,
        count(rating) > 0 as was_rated
    from stored_reviews semi join deletions using (user_key, item_key)
    group by user_key, item_key, reviewed_at
),

-- An edit that never passed the filter, such as one that awaits approval, deletes nothing.
current_deletions as (
    select deletions.* from deletions
    inner join states using (review_no)
    where states.was_rated or review_no not in (select review_no from filtered)
),

earlier_reviews as (
    select
        user_key,
        item_key,
        states.reviewed_at,
        min(current_deletions.deleted_at) as deleted_at
    from states
    inner join current_deletions using (user_key, item_key)
    where
        states.deleted_at is null
        and states.review_no < current_deletions.review_no
        and coalesce(states.reviewed_at < current_deletions.reviewed_at, true)
        and not exists (
            select 1 from contained_versions as contained
            where
                contained.group_id = current_deletions.review_no // $span
                and contained.user_key = states.user_key
                and contained.item_key = states.item_key
                and contained.reviewed_at is not distinct from states.reviewed_at
        )
    group by user_key, item_key, states.reviewed_at
)

select
    user_key,
    item_key,
    cast(null as double) as rating,
    reviewed_at,
    cast($first_no + row_number() over () as bigint) as review_no,
    deleted_at,
    cast(null as bigint) as text_hash
from earlier_reviews
