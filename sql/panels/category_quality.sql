-- The mean quality of each category's items, weighted by reviews and shrunk towards $mean as if the
-- category had $prior_count more reviews. One row per category.
with lineage as (
    select distinct
        item_labels.item_key,
        label_lineage.category_key
    from item_labels
    inner join label_lineage using (label)
)

select
    category_key,
    (sum(n_counted * score) + $prior_count * $mean) / (sum(n_counted) + $prior_count) as mean
from lineage
inner join item_calibration using (item_key)
group by category_key
