-- The number of users and items with an undeleted review, among `counted_versions` before $end_no.
-- One row.
with versions as not materialized (
    select * from counted_versions
    where review_no < $end_no
),

undeleted as (
    select
        user_key,
        item_key
    from versions semi join repeated_pairs using (user_key, item_key)
    group by user_key, item_key, reviewed_at
    having arg_max_null(deleted_at, review_no) is null
),

repeated as (
    select distinct * from undeleted
)

select count(*) + (select count(*) from repeated) as n_rows
from versions anti join repeated_pairs using (user_key, item_key)
where deleted_at is null
