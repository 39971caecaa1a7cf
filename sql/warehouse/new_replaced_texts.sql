-- The stored text that has become outdated. One row per version.
select
    *,
    cast($now as timestamp) as replaced_at
from stored_texts semi join outdated_texts using (review_no)
