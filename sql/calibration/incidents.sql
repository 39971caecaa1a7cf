-- Published: what each incident did to each of its items. One row per incident and item.
select
    incidents.incident_id,
    items.item_id,
    incidents.kind,
    incidents.start_time,
    incidents.end_time,
    incidents.n_accounts,
    incidents.first_seen,
    incidents.status,
    incidents.direction,
    incidents.n_reviews,
    incidents.n_undecided,
    incidents.n_counted,
    incidents.mean_rating,
    incidents.other_mean_rating,
    incidents.score_with_incident,
    incidents.score_without_incident,
    incidents.score_effect,
    incidents.evidence,
    items.title
from incidents
inner join items using (item_key)
