-- A lookup table without the rows of $load_ids, and with the rows that they replaced restored.
select * replace (case when not list_contains($load_ids, replaced_by) then replaced_by end as replaced_by)
from stored
where not list_contains($load_ids, load_id)
