-- The valid verdicts of a load. A null `item_id` covers all of the reviewer's reviews.
-- One row per valid line.
select
    file_no,
    (file_no::bigint << 40) + row_no as position,
    user_id,
    item_id,
    verdict,
    event_time as decided_at
from incoming_rows
