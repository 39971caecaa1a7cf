-- Published: each item's calibrated score, with its 90% interval. One row per item.
with flagged as (
    select
        item_key,
        sum(accounts) as accounts
    from brigades
    group by item_key
)

select
    items.item_id,
    item_calibration.score,
    item_calibration.score_low,
    item_calibration.score_high,
    item_calibration.prior_score,
    items.n_reviewers,
    items.mean_rating,
    cast(coalesce(flagged.accounts, 0) as bigint) as brigade_accounts,
    items.title,
    recent_scores.recent_score,
    recent_scores.trend_since
from item_calibration
inner join items using (item_key)
left join flagged using (item_key)
left join recent_scores using (item_key)
