-- Reviewers for the rank correlations, in an order that only their ids decide. One row per user.
-- The smaller of the eligible and the ineligible sets is joined: few reviewers have an RSS or lack diversity.
with with_rss as (
    select user_key from reviewer_scores
    where $with_rss and rss is not null
),

without_diversity as (
    select user_key from reviewer_scores
    where diversity is null
),

hashed as (
    select
        user_key,
        -- A filter would be applied after the hash, which is the slow part.
        case when not $with_rss or user_key in (select user_key from with_rss) then md5(user_id) end as digest
    from users
    anti join without_diversity using (user_key)
),

sampled as (
    select * from hashed
    where digest < $below
    order by digest
    limit $limit
)

select
    reviewer_scores.n_reviews,
    reviewer_scores.diversity,
    reviewer_scores.credibility,
    reviewer_scores.score_entropy,
    reviewer_scores.rss
from reviewer_scores
inner join sampled using (user_key)
order by sampled.digest
