-- `weight` applies to all reviews of an account, and `trust` is its lowest weight in an incident too.
-- An incident leaves an account's other reviews alone if it is a burst, or if they are a long history.
-- One row per user whose trust is below 1.
with flagged as (
    select
        user_key,
        count(*) as n_flagged
    from incident_reviews
    where is_discounted
    group by user_key
),

limits as (
    select
        user_key,
        case
            when incident_members.kind = 'burst' then 1
            when reviewer_scores.n_reviews > greatest(32, 4 * flagged.n_flagged) then 1
            else incident_members.weight
        end as weight,
        incident_members.weight as trust
    from incident_members
    inner join flagged using (user_key)
    inner join reviewer_scores using (user_key)
    union all
    select
        user_key,
        independence as weight,
        independence as trust
    from account_risk
    where independence < 1
    union all
    select
        user_key,
        0 as weight,
        0 as trust
    from verdicts
    where item_key is null and is_fraud
)

select
    user_key,
    cast(min(weight) as double) as weight,
    min(trust) as trust
from limits
group by user_key
