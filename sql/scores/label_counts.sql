-- How many items of I have each label. One row per label.
select
    label,
    count(*) as n_items
from item_labels
group by label
