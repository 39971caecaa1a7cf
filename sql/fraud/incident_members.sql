-- The accounts that an incident discounts. One row per incident and user.
with members as (
    select
        incident_id,
        user_key,
        status,
        min(weight) as weight
    from incident_reviews
    where is_discounted
    group by incident_id, user_key, status
),

sizes as (
    select
        incident_id,
        cast(count(distinct case when is_discounted then user_key end) as int) as n_accounts,
        cast(count(distinct item_key) as int) as n_items
    from incident_reviews
    group by incident_id
)

select
    incident_id,
    members.user_key,
    findings.kind,
    members.status,
    sizes.n_accounts,
    sizes.n_items,
    members.weight
from members
inner join sizes using (incident_id)
inner join findings using (incident_id)
