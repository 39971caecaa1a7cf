-- Published: the accounts that each incident discounts. One row per incident and user.
select
    incident_members.incident_id,
    users.user_id,
    incident_members.weight
from incident_members
inner join users using (user_key)
