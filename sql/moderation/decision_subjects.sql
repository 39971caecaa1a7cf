-- What one decision applies to, in the order given. One row per subject.
select
    kind,
    incident_id,
    user_id,
    item_id
from subjects
where entry_id = $decision_id
order by rowid
