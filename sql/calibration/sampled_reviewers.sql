-- The reviewers of the held-out test and their folds, which only their ids decide. One row per sampled user.
with hashed as (
    select
        user_key,
        md5(user_id) as digest
    from users
)

select
    user_key,
    instr('0123456789abcdef', right(digest, 1)) % $folds as fold
from hashed
where digest < $below
