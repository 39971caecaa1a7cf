-- The users with an earlier review. One row per user.
select
    user_key,
    user_id
from all_users
semi join reviews using (user_key)
order by user_key
