-- The score after a lasting change: the overall score plus the later ratings' distance from the mean of all,
-- shrunk by $prior_count reviews. One row per item with a trend.
with changes as (
    select
        item_key,
        trend_since,
        n_before * (mean_after - mean_before) / (n_before + n_after) as change,
        n_after / (n_after + $prior_count) as reliability
    from item_trends
)

select
    item_key,
    changes.trend_since,
    least(greatest(item_calibration.score + reliability * change, $low), $high) as recent_score
from changes
inner join item_calibration using (item_key)
