-- The ratings of $item_key or of $user_key, and how many are in $incident_id, by default in any incident.
-- One row per two-hundredth of the scale that has a rating.
with flagged as (
    select * from incident_reviews
    where $incident_id::varchar is null or incident_id = $incident_id
)

select
    min(reviews.rating) as min_rating,
    max(reviews.rating) as max_rating,
    count(*) as n_reviews,
    count(flagged.incident_id) as n_flagged,
    min(reviews.reviewed_at) as first_review_at,
    max(reviews.reviewed_at) as last_review_at,
    count(*) - count(reviews.reviewed_at) as n_undated
from reviews
left join flagged using (user_key, item_key)
where
    ($item_key::int is null or reviews.item_key = $item_key)
    and ($user_key::int is null or reviews.user_key = $user_key)
group by cast(200 * (reviews.rating - $low) / ($high - $low) as int)
order by min_rating
