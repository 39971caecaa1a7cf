-- The flagged reviews with their verdicts, and their incident's status. A verdict on a review overrides one
-- on its account. An incident is decided when few of its accounts lack a verdict. One row per user and item.
with account_verdicts as (
    select * from verdicts
    where item_key is null
),

judged as (
    select
        flagged_reviews.*,
        coalesce(verdicts.is_fraud, account_verdicts.is_fraud) as is_fraud
    from flagged_reviews
    left join verdicts
        on flagged_reviews.user_key = verdicts.user_key and flagged_reviews.item_key = verdicts.item_key
    left join account_verdicts on flagged_reviews.user_key = account_verdicts.user_key
),

counts as (
    select
        incident_id,
        count(distinct case when is_fraud is null then user_key end) as n_undecided,
        count(distinct case when is_fraud then user_key end) as n_fraud,
        count(distinct case when not is_fraud then user_key end) as n_genuine
    from judged
    group by incident_id
),

statuses as (
    select
        incident_id,
        case
            when n_undecided >= n_fraud + n_genuine then 'open'
            when n_undecided >= greatest($min_accounts, 0.05 * (n_fraud + n_genuine)) then 'open'
            when n_fraud >= n_genuine then 'fraud'
            else 'genuine'
        end as status
    from counts
)

select
    incident_id,
    judged.item_key,
    judged.user_key,
    judged.rating,
    judged.reviewed_at,
    judged.is_fraud,
    statuses.status,
    coalesce(judged.is_fraud, statuses.status <> 'genuine') as is_discounted,
    case when judged.is_fraud then 0 when is_discounted then judged.weight else 1 end as weight
from judged
inner join statuses using (incident_id)
