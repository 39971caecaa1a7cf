-- The number of a lookup table's current rows that belong to $load_ids. One row.
select count(*) as n_rows
from stored
where replaced_by is null and list_contains($load_ids, load_id)
