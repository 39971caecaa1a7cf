-- The catalogue's items without a review by the date. One row per item and label; the label may be null.
with entries as (
    select
        id as item_id,
        title,
        label
    from stored_items
    where replaced_by is null
)

select distinct
    item_id,
    min(title) over (partition by item_id) as title,
    label
from entries
anti join items using (item_id)
