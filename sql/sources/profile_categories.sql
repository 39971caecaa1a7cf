-- The categories of a hierarchy that contain $separator. One row per category.
select distinct category
from incoming
where contains(category, $separator)
order by category
