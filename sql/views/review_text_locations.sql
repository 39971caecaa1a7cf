-- Where the texts of some reviews are in the warehouse's segments. One row per user, item and time.
with requested as (
    select
        unnest($user_keys::int[]) as user_key,
        unnest($item_keys::int[]) as item_key
),

texts as (
    select
        user_key,
        item_key,
        reviewed_at,
        review_no,
        file_index,
        file_row_number
    from read_parquet($files, hive_partitioning = false)
)

select
    user_key,
    item_key,
    texts.reviewed_at,
    arg_max([texts.file_index::bigint, texts.file_row_number], texts.review_no) as location
from texts
semi join requested using (user_key, item_key)
group by user_key, item_key, texts.reviewed_at
