-- The reference scores of format 1, which had no titles. One row per score.
select
    *,
    cast(null as varchar) as title
from stored
