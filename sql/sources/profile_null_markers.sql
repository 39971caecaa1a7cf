-- The markers for a missing value that occur among user attributes. "None" is often an answer.
-- One row per marker.
select distinct value
from incoming
where list_contains($markers, lower(value)) and lower(value) != 'none'
order by value
