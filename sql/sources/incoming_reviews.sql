-- The valid reviews of a load. `position` increases with the line within a file. `text` is null if the file
-- has no text column, and empty if the cell is blank. One row per valid line.
select
    file_no,
    row_no as position,
    user_id,
    item_id,
    rating,
    event_time as reviewed_at,
    text,
    case when text = '' then 0 else cast('0x' || substr(md5(text), 1, 15) as bigint) end as text_hash,
    is_deleted,
    deleted_at,
    is_filtered
from incoming_rows
