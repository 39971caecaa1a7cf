-- A series for each load with duplicates. Successive exports of one table repeat the same oldest load,
-- and have similar sizes. One row per load.
select
    review_no // $span as load_id,
    min(original_no) // $span * 64 + cast(floor(log2(count(*))) as bigint) as series_id
from duplicates
where original_no is not null
group by load_id
