-- The ratings of $item_key or of $user_key over time, with those of $incident_id, by default of any incident,
-- apart. One row per interval of $bin_seconds with a review.
with flagged as (
    select * from incident_reviews
    where $incident_id::varchar is null or incident_id = $incident_id
)

select
    (epoch_us(reviews.reviewed_at) - epoch_us($start_time::timestamp))
    // (1000000 * $bin_seconds::bigint) as bin_index,
    count(*) as n_reviews,
    count(flagged.incident_id) as n_flagged,
    avg(case when flagged.incident_id is null then reviews.rating end) as other_mean_rating,
    avg(flagged.rating) as flagged_mean_rating
from reviews
left join flagged using (user_key, item_key)
where
    ($item_key::int is null or reviews.item_key = $item_key)
    and ($user_key::int is null or reviews.user_key = $user_key)
    and reviews.reviewed_at >= $start_time and reviews.reviewed_at < $end_time
group by bin_index
order by bin_index
