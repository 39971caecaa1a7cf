-- Published: the groups that panels cover, and their weights. One row per property and bucket.
select
    name,
    property,
    bucket,
    low,
    high,
    range,
    size as weight
from panel_groups
order by property_key, low
