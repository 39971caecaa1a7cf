-- The subjects of the decisions that were made or undone after $revision. One row per subject.
select distinct
    kind,
    incident_id,
    user_id,
    item_id
from subjects
where entry_id in (
    select coalesce(undone_entry_id, entry_id) from entries
    where entry_id > $revision
)
