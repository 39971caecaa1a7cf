-- The decisions on one subject, newest first. One row per decision.
select
    decision_id,
    verdict,
    undone_at
from subjects
inner join decisions on decision_id = entry_id
where user_id is $user_id and incident_id is $incident_id and item_id is $item_id
order by decision_id desc
