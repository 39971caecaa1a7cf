-- The users, sorted by id. One row per user.
select
    user_id,
    user_key
from users
order by user_id
