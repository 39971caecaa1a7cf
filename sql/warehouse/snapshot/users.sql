-- U: the reviewers with a review by the date. One row per user.
with active as (
    select user_key from reviews
    group by user_key
)

select
    user_key,
    user_id
from user_keys
semi join active using (user_key)
order by user_key
