-- The number of new reviews, and of those that are dated on or before the previous date. One row.
select
    count(*) as fresh_reviews,
    count(*) filter (where is_late) as late_reviews
from fresh_reviews
