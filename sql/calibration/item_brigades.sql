-- The brigades of one item, or of all when $item_key is null; the largest first. One row per item and end.
select
    items.item_id,
    items.title,
    items.n_reviewers,
    items.mean_rating,
    item_calibration.score,
    brigades.side,
    brigades.edge,
    brigades.history,
    brigades.accounts,
    brigades.counted
from brigades
inner join items using (item_key)
inner join item_calibration using (item_key)
where item_key = coalesce($item_key, item_key)
order by brigades.accounts desc, items.item_id asc, brigades.side asc
limit $most
