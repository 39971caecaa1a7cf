-- The categories of the items of I, as written in the catalogue. One row per item and label.
select distinct
    items.item_key,
    stored_items.label
from stored_items
inner join items on stored_items.id = items.item_id
where stored_items.replaced_by is null and stored_items.label is not null
