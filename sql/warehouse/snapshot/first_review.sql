-- The date of the first review by anyone but the named critics. One row.
with critic_keys as (
    select user_key from user_keys semi join critics using (user_id)
)

select cast(min(reviewed_at) as date) as first_date
from stored_reviews
anti join critic_keys using (user_key)
where rating is not null
