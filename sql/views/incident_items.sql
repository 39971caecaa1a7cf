-- The items of one incident, the most affected first. One row per item.
select
    incidents.*,
    items.item_id,
    items.title
from incidents
inner join items using (item_key)
where incidents.incident_id = $incident_id
order by round(abs(incidents.score_effect), 7) desc, items.item_id asc
