-- The ranges of review numbers that each group of selected loads contains, with the last load that
-- contains each. One row per group and range.
with group_series as (
    select distinct
        group_id,
        series_id
    from selected_loads
),

candidates as (
    select * from load_lineage inner join group_series using (series_id)
)

select
    group_id,
    load_id,
    load_id * $span as first_no,
    load_id * $span + $size - 1 as last_no
from selected_loads
union all
select
    candidates.group_id,
    selected_loads.load_id,
    candidates.first_no,
    candidates.last_no
from candidates
asof inner join selected_loads
    on
        candidates.group_id = selected_loads.group_id
        and candidates.series_id = selected_loads.series_id
        and candidates.last_load_id >= selected_loads.load_id
where selected_loads.load_id >= candidates.first_load_id
