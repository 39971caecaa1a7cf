-- The attributes of the reviewers of U. One row per user, attribute and value.
select distinct
    users.user_key,
    stored_users.attribute,
    stored_users.value
from stored_users
inner join users on stored_users.id = users.user_id
where stored_users.replaced_by is null and stored_users.value is not null
