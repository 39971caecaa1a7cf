-- The number of derived versions that are deletions. One row.
select count(deleted_at) as n_rows from derived_versions
