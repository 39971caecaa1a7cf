-- One reviewer's risk and published verdict. The risk is null on dates without fraud detection. One row.
with account as (
    select * from account_risk
    left join suspect_reasons using (user_key)
    where user_key = $user_key
),

account_verdict as (
    select case when is_fraud then 'fraud' else 'genuine' end as verdict from verdicts
    where user_key = $user_key and item_key is null
)

select
    max(risk) as risk,
    coalesce(max(is_suspect), false) as is_suspect,
    coalesce(max(independence), 1) as independence,
    coalesce(max(reasons), '') as reasons,
    (select account_verdict.verdict from account_verdict) as verdict
from account
