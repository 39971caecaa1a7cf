-- The log, with each incident expanded to its reviews. One row per decision and account or review.
with targets as (
    select
        entry_id,
        user_id,
        item_id,
        incident_id
    from subjects
    where kind != 'incident'
    union all
    select
        entry_id,
        user_id,
        item_id,
        incident_id
    from incident_reviews
)

select
    user_id,
    item_id,
    case when undone_at is null then verdict end as verdict,
    decided_at as timestamp,
    incident_id,
    moderator,
    note,
    decision_id,
    revision
from targets
inner join decisions on decision_id = entry_id
order by decision_id
