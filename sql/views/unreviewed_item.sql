-- An item of the catalogue that has no review. One row, or none.
select distinct
    item_id,
    title
from unreviewed_items
where item_id = $item_id
