-- The most credible reviewers, without suspects and accounts that follow others. One row per user.
with excluded as (
    select user_key from account_risk
    where is_suspect or independence < 1
),

eligible as not materialized (
    select
        *,
        round(credibility, 9) as sort_value
    from reviewer_scores
    anti join excluded using (user_key)
    where credibility is not null
),

highest as (
    select sort_value from eligible
    order by sort_value desc
    limit 10
),

-- Only these need their ids, which break ties.
candidates as (
    select * from eligible
    where sort_value >= (select min(sort_value) from highest)
)

select
    users.user_id,
    candidates.n_reviews,
    candidates.diversity,
    candidates.credibility,
    candidates.score_entropy,
    candidates.rss,
    candidates.n_referenced
from users
inner join candidates using (user_key)
order by candidates.sort_value desc, users.user_id asc
limit 10
