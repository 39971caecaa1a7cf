-- The latest reviews of one incident. One row per user and item.
with latest as (
    select * from incident_reviews
    where incident_id = $incident_id
    order by reviewed_at desc nulls last, user_key asc, item_key asc
    limit $row_limit
)

select
    latest.user_key,
    latest.item_key,
    latest.reviewed_at,
    users.user_id
from latest
inner join users using (user_key)
order by users.user_id, latest.item_key
