-- The score intervals of the items that pass the filters. One row per item.
select
    item_calibration.score_low,
    item_calibration.score_high
from items
inner join item_calibration using (item_key)
where
    items.n_reviewers >= $min_reviews
    and ($category_key::int is null or items.item_key in (
        select item_labels.item_key from item_labels inner join label_lineage using (label)
        where label_lineage.category_key = $category_key
    ))
