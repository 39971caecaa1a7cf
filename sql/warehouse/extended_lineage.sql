-- The lineage with the versions that the new duplicates repeat. One row per series, range of consecutive
-- review numbers, and run of consecutive loads of the series that contain exactly that range.
with originals as (
    select
        review_no // $span as load_id,
        original_no,
        original_no - row_number() over (partition by load_id order by original_no) as range_id
    from duplicates
    where original_no is not null
),

ranges as (
    select * from stored
    union all
    select
        series.series_id,
        min(originals.original_no) as first_no,
        max(originals.original_no) as last_no,
        load_id as first_load_id,
        load_id as last_load_id
    from originals
    inner join series using (load_id)
    group by series.series_id, load_id, originals.range_id
),

run_starts as (
    select
        ranges.*,
        coalesce(series.previous_load_id != lag(ranges.last_load_id) over loads, true) as is_run_start
    from ranges
    left join series on ranges.first_load_id = series.load_id
    window loads as (
        partition by ranges.series_id, ranges.first_no, ranges.last_no order by ranges.first_load_id
    )
),

runs as (
    select
        *,
        max(case when is_run_start then first_load_id end)
            over (partition by series_id, first_no, last_no order by first_load_id) as run_start_id
    from run_starts
)

select
    series_id,
    first_no,
    last_no,
    run_start_id as first_load_id,
    max(last_load_id) as last_load_id
from runs
group by series_id, first_no, last_no, run_start_id
order by series_id, first_no
