-- The text of the accepted reviews, stored separately so that scoring never reads it.
-- One row per version with text.
select
    accepted_reviews.user_key,
    accepted_reviews.item_key,
    accepted_reviews.reviewed_at,
    accepted_reviews.review_no,
    incoming.text
from incoming
inner join accepted_reviews
    on
        accepted_reviews.review_no
        = cast($first_load_id + incoming.file_no as bigint) * $span + incoming.position
where accepted_reviews.text_hash != 0
