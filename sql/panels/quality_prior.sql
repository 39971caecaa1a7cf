-- The mean rating, and the mean and variance of the quality of a reviewed item. One row.
-- The variance of the estimates understates that of quality by their error, so that is added back.
with overall as (
    select sum(n_counted * score) / sum(n_counted) as mean from item_calibration
),

ratings as (
    select sum(n_reviewers * mean_rating) / sum(n_reviewers) as mean_rating from items
)

select
    ratings.mean_rating,
    overall.mean,
    sum(n_counted * (power(score - overall.mean, 2) + power((score_high - score_low) / $interval_width, 2)))
    / sum(n_counted) as variance
from item_calibration
cross join overall
cross join ratings
group by ratings.mean_rating, overall.mean
