-- The $users, sorted by id. One row per user.
select user_key
from users
where user_key in (select unnest($users))
order by user_id
