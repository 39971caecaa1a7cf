-- The scores that can be held against the reference. One row per item with a reference.
select
    items.n_reviewers,
    items.mean_rating,
    item_calibration.weighted_mean,
    item_calibration.score,
    items.reference
from items
inner join item_calibration using (item_key)
where items.reference is not null
