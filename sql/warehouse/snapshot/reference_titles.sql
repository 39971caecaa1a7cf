-- The titles that the reference gives to the items that it scores. One row per id and title.
select distinct
    id,
    title
from stored_reference
where replaced_by is null and share is not null and title is not null
