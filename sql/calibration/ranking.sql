-- The items with at least $least reviewers that come first by $score × score + $mean × plain mean.
-- One row per item.
select
    item_key,
    items.item_id,
    items.title,
    items.n_reviewers,
    items.mean_rating,
    item_calibration.score,
    item_calibration.score_low,
    item_calibration.score_high
from items
inner join item_calibration using (item_key)
where items.n_reviewers >= $least
order by
    round($score * item_calibration.score + $mean * items.mean_rating, 7) desc,
    round(item_calibration.score_low, 7) desc,
    items.item_id asc
limit $most
