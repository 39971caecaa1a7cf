-- The rejects without the lines that a later re-export of the same source repeats. One row per file and line.
with repeated as (
    select
        reason,
        raw,
        max(load_id) as last_load_id
    from stored
    where list_contains($reexport_ids, load_id)
    group by reason, raw
)

select stored.*
from stored
left join repeated on stored.reason = repeated.reason and stored.raw is not distinct from repeated.raw
where
    not list_contains($source_load_ids, stored.load_id)
    or stored.load_id >= coalesce(repeated.last_load_id, 0)
