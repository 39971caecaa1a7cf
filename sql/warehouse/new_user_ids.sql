-- The users that are new to the warehouse, in the order of their future keys. One row per user.
with incoming_ids as (
    select distinct user_id from incoming_user_ids
)

select user_id from incoming_ids
anti join user_keys using (user_id)
order by user_id
