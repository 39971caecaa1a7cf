-- The reviews that incidents discount, by end of the scale. `edge` is their least extreme rating, and
-- `history` the largest review count of their authors. One row per item and direction.
with discounted as (
    select
        item_key,
        case when incident_items.direction = 'up' then 1 else -1 end as side,
        incident_reviews.rating,
        reviewer_scores.n_reviews,
        review_weights.weight
    from incident_reviews
    inner join incident_items using (incident_id, item_key)
    inner join review_weights using (user_key, item_key)
    inner join reviewer_scores using (user_key)
    where incident_reviews.is_discounted
)

select
    item_key,
    side,
    side * min(side * rating) as edge,
    cast(max(n_reviews) as int) as history,
    cast(count(*) as int) as accounts,
    sum(weight) as counted
from discounted
group by item_key, side
