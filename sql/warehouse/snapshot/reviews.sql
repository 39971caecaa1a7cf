-- The reviews that count on a date: each reviewer's latest of each item that is not deleted by then.
-- A dated review precedes an undated one. One row per user and item.
with critic_keys as (
    select user_key from user_keys semi join critics using (user_id)
),

visible as not materialized (
    select * from stored_reviews
    where
        (reviewed_at is null or reviewed_at < $until)
        and (user_key in (select user_key from critic_keys)) = $is_critic
),

-- Of several versions the last applies. A deletion without a rating has that of the version before it.
current_versions as (
    select
        user_key,
        item_key,
        reviewed_at,
        deleted_at,
        last_value(rating ignore nulls)
            over (partition by user_key, item_key, reviewed_at order by review_no) as last_rating
    from visible semi join repeated_pairs using (user_key, item_key)
    qualify lead(review_no) over (partition by user_key, item_key, reviewed_at order by review_no) is null
),

latest as (
    select
        user_key,
        item_key,
        rating,
        reviewed_at
    from visible anti join repeated_pairs using (user_key, item_key)
    where rating is not null and (deleted_at is null or deleted_at >= $until)
    union all
    select
        user_key,
        item_key,
        last_rating as rating,
        reviewed_at
    from current_versions
    where last_rating is not null and (deleted_at is null or deleted_at >= $until)
    qualify row_number() over (partition by user_key, item_key order by reviewed_at desc nulls last) = 1
)

select * from latest
order by user_key
