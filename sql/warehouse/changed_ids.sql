-- The ids whose current rows differ between a lookup table and its rewrite. One row per id.
with old_rows as (
    select * exclude (load_id, position) from stored
    where replaced_by is null
),

new_rows as (
    select * exclude (load_id, position) from rewritten
    where replaced_by is null
),

differences as (
    (
        select * from old_rows
        except all
        select * from new_rows
    )
    union all
    (
        select * from new_rows
        except all
        select * from old_rows
    )
)

select distinct id from differences
