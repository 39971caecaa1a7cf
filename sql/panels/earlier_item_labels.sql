-- The categories of the items with an earlier review. One row per item and label.
select
    item_key,
    label
from all_item_labels
semi join items using (item_key)
