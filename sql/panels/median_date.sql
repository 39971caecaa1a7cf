-- The day by which half of the dated reviews were made. One row.
select quantile_disc(cast(reviewed_at as date), 0.5) as median_date
from all_reviews
