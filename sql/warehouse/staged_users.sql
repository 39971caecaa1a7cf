-- The incoming user attributes. One row per user and attribute.
select
    cast($first_load_id + file_no as bigint) as load_id,
    cast(position as bigint) as position,
    cast(null as bigint) as replaced_by,
    user_id as id,
    attribute,
    value
from incoming
