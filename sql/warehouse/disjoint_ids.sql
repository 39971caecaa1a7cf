-- An example id from each side, if no reviewed item is in a lookup table. At most one row.
select
    (select min(item_id) from item_keys) as reviewed_id,
    (select min(id) from stored) as listed_id
where not exists (
    select 1 from stored semi join item_keys on id = item_id
    where replaced_by is null
)
