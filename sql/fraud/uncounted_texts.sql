-- The stored texts whose review does not count on the date. One row per text.
select texts.review_no
from texts
anti join reviews
    on
        texts.user_key = reviews.user_key
        and texts.item_key = reviews.item_key
        and texts.reviewed_at is not distinct from reviews.reviewed_at
