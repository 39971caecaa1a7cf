-- The sub-categories of each item, by their slots. One row per item and slot.
select
    item_sub_categories.item_key,
    sub_categories.slot
from item_sub_categories
inner join sub_categories using (category_key, sub_key)
