-- The given hierarchy. One row per category and parent; a top category's parent is null.
select distinct
    category,
    parent
from stored_hierarchy
where replaced_by is null
