-- A lookup table after a load. A staged id replaces its rows from deleted or overwritten files.
-- The replaced rows are retained until the id changes again, so that the load can be reverted.
with staged_ids as (
    select
        id,
        max(load_id) as new_load
    from staged
    group by id
)

select * from staged
union all
select
    stored.* replace (
        case
            when staged_ids.id is null or list_contains($present_load_ids, stored.load_id)
                then stored.replaced_by
            else staged_ids.new_load
        end as replaced_by
    )
from stored
left join staged_ids using (id)
where stored.replaced_by is null or staged_ids.id is null
