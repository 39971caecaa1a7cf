-- One decision of the verdict log. One row, or none.
select
    decision_id,
    verdict,
    moderator,
    note,
    decided_at,
    undone_by,
    undone_at
from decisions
where decision_id = $decision_id
