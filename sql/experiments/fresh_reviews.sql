-- Reviews made since the previous date, and older or undated ones that it lacks. One row per user and item.
with previous_reviews as (
    select
        user_key,
        item_key
    from earlier_reviews
    where reviewed_at is null or $previous_is_stale
),

candidates as (
    select
        user_key,
        item_key,
        rating,
        reviewed_at is not null as is_late
    from reviews
    where $same_keys and (reviewed_at is null or ($previous_is_stale and reviewed_at < $since))
)

select
    user_key,
    item_key,
    rating,
    false as is_late
from reviews
where reviewed_at >= $since
union all
select
    user_key,
    item_key,
    rating,
    is_late
from candidates anti join previous_reviews using (user_key, item_key)
