-- The markers for a missing value that occur as categories. One row per marker.
select distinct path[1] as label
from incoming
where list_contains($markers, lower(path[1]))
order by label
