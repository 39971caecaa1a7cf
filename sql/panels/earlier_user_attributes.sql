-- The attributes of the users with an earlier review. One row per user, attribute and value.
select
    user_key,
    attribute,
    value
from all_user_attributes
semi join users using (user_key)
