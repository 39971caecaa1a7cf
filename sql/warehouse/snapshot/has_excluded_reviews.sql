-- Whether the stored reviews have rows that reviews.sql may exclude, or text hashes. One row.
select
    count(*) + (select count(*) from repeated_pairs) + (select count(*) from critics)
    > 0 as has_excluded_reviews
from stored_reviews
where reviewed_at >= $until or deleted_at is not null or text_hash is not null
