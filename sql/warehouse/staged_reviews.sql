-- The incoming reviews with their keys, numbered by load and then by position. One row per valid line.
-- A row that fails the filter, or is deleted at an unknown time, has no rating: it counts on no date.
with reviews as not materialized (
    select
        *,
        not is_filtered and (not is_deleted or deleted_at is not null) as is_rated
    from incoming
)

select
    user_keys.user_key,
    item_keys.item_key,
    case when reviews.is_rated then reviews.rating end as rating,
    reviews.reviewed_at,
    cast($first_load_id + reviews.file_no as bigint) * $span + reviews.position as review_no,
    case when reviews.is_deleted then coalesce(reviews.deleted_at, $deletion_time) end as deleted_at,
    case when reviews.is_rated or reviews.text_hash = 0 then reviews.text_hash end as text_hash
from reviews
inner join user_keys using (user_id)
inner join item_keys using (item_id)
order by user_key
