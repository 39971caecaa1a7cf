-- The items whose fresh reviews include some that an incident discounts, the most first. `expected` is what
-- those count as, and `n_low` the fresh reviews by reviewers below $low_credibility. One row per item.
with attacked as (
    select * from fresh_reviews semi join incident_reviews using (item_key)
),

counts as (
    select
        item_key,
        min(incident_reviews.incident_id) as incident_id,
        count(*) as n_fresh,
        count(*) filter (where incident_reviews.is_discounted) as n_flagged,
        count(*) filter (where coalesce(reviewer_scores.credibility, 0) < $low_credibility) as n_low,
        sum(incident_reviews.weight) filter (where incident_reviews.is_discounted) as expected,
        avg(attacked.rating) filter (where incident_reviews.is_discounted) as their_rating
    from attacked
    left join incident_reviews using (user_key, item_key)
    inner join reviewer_scores using (user_key)
    group by item_key
)

select
    items.item_id,
    items.title,
    counts.incident_id,
    counts.n_fresh,
    counts.n_flagged,
    counts.n_low,
    counts.expected,
    counts.their_rating,
    items.mean_rating
from counts
inner join items using (item_key)
where counts.n_flagged > 0
order by counts.n_flagged desc, items.item_id asc
