-- The verdicts on each account and on its reviews. One row per user with a verdict.
select
    user_key,
    count(*) filter (where item_key is null) as n_account_verdicts,
    count(*) filter (where item_key is null and is_fraud) as n_account_fraud,
    count(item_key) filter (where is_fraud) as n_fraud_reviews,
    count(item_key) filter (where not is_fraud) as n_genuine_reviews
from verdicts
group by user_key
order by user_key
