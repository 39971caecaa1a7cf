-- The incidents that await a verdict, the largest effect on a score first. One row per incident and item.
select
    incident_id,
    kind,
    n_accounts as account_count,
    item_id,
    title,
    score_with_incident,
    score_without_incident
from published_incidents
where status = 'open'
order by abs(score_effect) desc nulls last, incident_id asc, item_id asc
