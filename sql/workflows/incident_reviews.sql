-- The flagged reviews of some incidents of a published date. One row per incident and review.
select
    incident_id,
    user_id,
    item_id
from incident_reviews
inner join users using (user_key)
inner join items using (item_key)
where list_contains($incident_ids, incident_id)
