-- The versions whose text differs from the current text of their review. One row per version.
select review_no
from stored_reviews semi join repeated_pairs using (user_key, item_key)
where text_hash is not null
qualify
    text_hash != 0
    and text_hash != arg_max(text_hash, review_no) over (partition by user_key, item_key, reviewed_at)
