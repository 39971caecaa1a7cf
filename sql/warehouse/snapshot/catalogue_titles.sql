-- The titles in the catalogue. One row per item and title.
select distinct
    id as item_id,
    title
from stored_items
where replaced_by is null and title is not null
