-- The columns of the users file. One row per column.
select distinct attribute
from user_attributes
order by attribute
