-- How $user_key rates. If that is null, the medians over every $sample_step-th key among the unsuspected
-- reviewers with $min_reviews or more. One row, or none if the sample is empty.
with sampled as (
    select
        user_key,
        account_risk.risk,
        reviewer_calibration.bias,
        reviewer_calibration.noise,
        reviewer_calibration.expected_rss
    from reviewer_calibration
    left join account_risk using (user_key)
    where
        ($user_key::int is null or user_key = $user_key)
        and user_key % $sample_step = 0
        and ($user_key::int is not null or account_risk.is_suspect is not true)
),

rating_counts as (
    select
        user_key,
        rating,
        count(*) as n_reviews
    from reviews
    where ($user_key::int is null and user_key % $sample_step = 0) or user_key = $user_key
    group by user_key, rating
),

profiles as (
    select
        sampled.*,
        sum(rating_counts.n_reviews) as n_reviews,
        sum(rating_counts.n_reviews * rating_counts.rating) / sum(rating_counts.n_reviews) as mean_rating,
        max(rating_counts.n_reviews) / sum(rating_counts.n_reviews) as mode_share,
        arg_max(rating_counts.rating, (rating_counts.n_reviews, rating_counts.rating)) as mode_rating
    from sampled
    inner join rating_counts using (user_key)
    group by all
)

select
    median(profiles.n_reviews::double) as n_reviews,
    median(mean_rating) as mean_rating,
    median(mode_share) as mode_share,
    quantile_disc(mode_rating, 0.5) as mode_rating,
    median(bias) as bias,
    median(noise) as noise,
    median(expected_rss) as expected_rss,
    median(risk) as risk
from profiles
where profiles.n_reviews >= $min_reviews
having count(*) > 0
