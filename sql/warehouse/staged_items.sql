-- The incoming catalogue. A label is a category path, joined by the unit separator.
-- One row per item and category.
select
    cast($first_load_id + file_no as bigint) as load_id,
    cast(position as bigint) as position,
    cast(null as bigint) as replaced_by,
    item_id as id,
    cast(title as varchar) as title,
    array_to_string(path, chr(31)) as label
from incoming
