-- The main categories of each item. One row per item and main category.
select distinct
    item_labels.item_key,
    label_categories.category_key
from item_labels
inner join label_categories using (label)
