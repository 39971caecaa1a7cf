-- The categories of each item, with all their ancestors. One row per item and category.
select distinct
    item_labels.item_key,
    label_lineage.category_key
from item_labels
inner join label_lineage using (label)
