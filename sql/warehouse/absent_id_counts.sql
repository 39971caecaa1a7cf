-- How many of a lookup table's current rows and ids are in none of the loads $member_ids, and how many ids
-- it had before the batch. One row.
with ids as (
    select
        count_if(replaced_by is null and not list_contains($member_ids, load_id)) as n_absent_rows,
        bool_or(replaced_by is null and list_contains($member_ids, load_id)) as is_present,
        bool_or(load_id < $batch_id) as was_stored
    from stored
    where replaced_by is null or replaced_by >= $batch_id
    group by id
)

select
    coalesce(sum(n_absent_rows), 0) as n_absent_rows,
    count(*) filter (where not is_present) as n_absent_ids,
    count(*) filter (where was_stored) as n_ids
from ids
