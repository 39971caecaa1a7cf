-- The lineage of format 1, in which each load is a series of its own. One row per load and range.
select
    -load_id as series_id,
    first_no,
    last_no,
    load_id as first_load_id,
    load_id as last_load_id
from holdings
