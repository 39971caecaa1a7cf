-- What the warehouse holds of each of $user_ids. One row per id.
with requested as (
    select unnest($user_ids::varchar[]) as user_id
),

reviewers as (
    select * from requested left join user_keys using (user_id)
),

review_counts as (
    select
        user_key,
        count(*) as review_count
    from stored_reviews
    semi join reviewers using (user_key)
    group by user_key
),

other_ids as (
    select id from stored_users
    union all
    select split_part(id, chr(31), 1) from stored_verdicts
    union all
    select unnest(user_ids) from rejects
)

select
    user_id,
    user_key,
    coalesce(review_count, 0) as review_count,
    user_key is not null or user_id in (select id from other_ids) as is_stored
from reviewers
left join review_counts using (user_key)
