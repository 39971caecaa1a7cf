-- Staged rows that equal the only stored version of their user and item. Most rows of a full export do,
-- and one join finds them much faster than duplicates.sql. One row per such row.
with single_rows as (
    select * from staged_reviews
    anti join staged_repeated_pairs using (user_key, item_key)
    anti join repeated_pairs using (user_key, item_key)
)

select
    staged.review_no,
    stored.review_no as original_no,
    'duplicate' as outcome
from single_rows as staged
inner join stored_reviews as stored using (user_key, item_key)
where
    staged.rating = stored.rating
    and staged.reviewed_at is not distinct from stored.reviewed_at
    and staged.deleted_at is null
    and stored.deleted_at is null
    and (staged.text_hash is null or staged.text_hash = coalesce(stored.text_hash, 0))
