-- The new users less the erased ones, whose rows then find no key. One row per user.
select
    user_key,
    user_id
from new_user_keys
where sha256($key || sha256(user_id)) not in (select digest from erased)
