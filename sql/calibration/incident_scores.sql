-- Incidents with the fitted score of each of their items. One row per incident and item.
select
    incident_items.*,
    item_calibration.score,
    item_calibration.n_counted as item_n_counted
from incident_items
inner join item_calibration using (item_key)
