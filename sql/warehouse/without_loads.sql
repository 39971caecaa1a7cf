-- A stored table without the rows of $load_ids.
select * from stored
where not list_contains($load_ids, load_id)
