-- The requested accounts and reviews that a published date does not have. One row per subject.
with requested as (
    select
        unnest($user_ids::varchar[]) as user_id,
        unnest($item_ids::varchar[]) as item_id
),

requested_keys as (
    select
        requested.*,
        user_key,
        item_key
    from requested
    left join users using (user_id)
    left join items using (item_id)
),

matching_reviews as (
    select
        user_key,
        item_key
    from reviews
    semi join requested_keys using (user_key, item_key)
)

select
    user_id,
    item_id
from requested_keys
anti join matching_reviews using (user_key, item_key)
where user_key is null or item_id is not null
order by all
