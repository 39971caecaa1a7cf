-- The valid reference scores of a load, on their declared scale. `score` is null if it is blank or deleted.
-- With match = "title", `item_id` is 'title:' and the title. One row per valid line.
select
    file_no,
    (file_no::bigint << 40) + row_no as position,
    item_id,
    score,
    title
from incoming_rows
