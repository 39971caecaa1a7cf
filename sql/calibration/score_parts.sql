-- The steps from an item's plain mean to its calibrated score, which add up to the distance.
-- One row per item of $item_keys.
with ratings as (
    select
        item_key,
        reviews.rating - item_calibration.prior_score as above_prior,
        reviewer_calibration.bias,
        greatest(coalesce(review_weights.weight, account_weights.weight, 1), 1e-6) as review_weight,
        review_weight * pow(item_calibration.prior_deviation / reviewer_calibration.noise, 2) as full_weight
    from reviews
    inner join item_calibration using (item_key)
    inner join reviewer_calibration using (user_key)
    left join review_weights using (user_key, item_key)
    left join account_weights using (user_key)
    where item_key in (select unnest($item_keys)) and item_key between $min_key and $max_key
),

-- Where the weights leave less than one reviewer, the prior stands in for the rest.
steps as (
    select
        item_key,
        least(sum(review_weight), 1) as presence,
        avg(above_prior) as plain,
        sum(review_weight * above_prior) / greatest(sum(review_weight), 1) as discounted,
        sum(full_weight * above_prior) / sum(full_weight) as by_reliability,
        sum(full_weight * (above_prior - bias)) / sum(full_weight) as without_bias,
        sum(full_weight * (above_prior - bias)) / (sum(full_weight) + 1) as shrunk
    from ratings
    group by item_key
)

select
    item_key,
    item_calibration.score,
    item_calibration.score_low,
    item_calibration.score_high,
    item_calibration.prior_score,
    steps.discounted - steps.plain as brigades,
    steps.presence * steps.by_reliability - steps.discounted as reliability,
    steps.presence * (steps.without_bias - steps.by_reliability) as bias,
    steps.shrunk - steps.presence * steps.without_bias as few_reviews,
    item_calibration.score - item_calibration.prior_score - steps.shrunk as scale
from steps
inner join item_calibration using (item_key)
