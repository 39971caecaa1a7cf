-- The incoming reference scores, as shares of their declared scale. One row per score.
select
    cast($first_load_id + file_no as bigint) as load_id,
    cast(position as bigint) as position,
    cast(null as bigint) as replaced_by,
    item_id as id,
    (score - $low) / ($high - $low) as share,
    cast(title as varchar) as title
from incoming
