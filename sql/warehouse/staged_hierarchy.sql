-- The incoming hierarchy. All rows share one id, so an upsert replaces all of them. One row per edge.
select
    cast($first_load_id + file_no as bigint) as load_id,
    cast(position as bigint) as position,
    cast(null as bigint) as replaced_by,
    '' as id,
    category,
    cast(parent as varchar) as parent
from incoming
