-- The reviewers that stand for one anonymous review each. One row per user.
select user_key
from users
where left(user_id, length($prefix)) = $prefix
