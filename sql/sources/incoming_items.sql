-- The valid items of a load, with each category as a path from its root.
-- One row per valid line and category; an item without a category has a null path.
select
    file_no,
    (file_no::bigint << 40) + row_no as position,
    item_id,
    title,
    unnest(case when len(paths) > 0 then paths else [null] end) as path
from incoming_rows
