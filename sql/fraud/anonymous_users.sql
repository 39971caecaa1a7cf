-- The placeholder reviewers that stand for one anonymous review each. One row per user.
select user_key from users
where starts_with(user_id, 'anonymous:')
