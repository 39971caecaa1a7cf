-- The weights that override account_weights: those of flagged reviews, and of reviews with a verdict.
-- One row per user and item.
with review_verdicts as (
    select * from verdicts
    where item_key is not null
),

flagged as (
    select * from incident_reviews anti join review_verdicts using (user_key, item_key)
)

select
    user_key,
    flagged.item_key,
    least(flagged.weight, coalesce(account_weights.weight, 1)) as weight
from flagged
left join account_weights using (user_key)
union all
select
    user_key,
    item_key,
    case when is_fraud then 0 else 1 end as weight
from review_verdicts
