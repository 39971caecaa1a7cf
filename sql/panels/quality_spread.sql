-- The standard deviation of the calibrated score over all reviews. It is never 0. One row.
with overall as (
    select sum(n_counted * score) / sum(n_counted) as mean_score from item_calibration
)

select greatest(sqrt(sum(n_counted * power(score - mean_score, 2)) / sum(n_counted)), 1e-9) as spread
from item_calibration
cross join overall
