-- One item's lasting change in ratings. One row, or none.
select
    item_trends.*,
    recent_scores.recent_score
from item_trends
inner join recent_scores using (item_key)
where item_key = $item_key
