-- The user attributes of a load. A user without any has one row with a null attribute.
-- One row per valid line and attribute.
with pairs as (
    select
        file_no,
        (file_no::bigint << 40) + row_no as position,
        user_id,
        unnest(case when len(pairs) > 0 then pairs else [null] end) as pair
    from incoming_rows
)

select
    file_no,
    position,
    user_id,
    pair[1] as attribute,
    pair[2] as value
from pairs
