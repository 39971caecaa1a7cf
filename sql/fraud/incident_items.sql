-- What each incident did to each of its items. `first_seen` is the date of its $min_accounts-th review, so
-- it does not depend on which dates were run. One row per incident and item.
with flagged as (
    select
        incident_id,
        item_key,
        incident_reviews.status,
        min(incident_reviews.reviewed_at) as start_time,
        max(incident_reviews.reviewed_at) as end_time,
        count(*) as n_reviews,
        count(*) filter (where incident_reviews.is_discounted) as n_discounted,
        count(*) filter (where incident_reviews.is_fraud is null) as n_undecided,
        sum(review_weights.weight) as n_counted,
        sum(review_weights.weight * incident_reviews.rating) as counted_sum,
        avg(incident_reviews.rating) as mean_rating
    from incident_reviews
    inner join review_weights using (user_key, item_key)
    group by incident_id, item_key, incident_reviews.status
),

ordered as (
    select
        *,
        row_number() over (partition by incident_id order by reviewed_at asc nulls last) as review_number
    from incident_reviews
),

totals as (
    select
        incident_id,
        count(distinct case when is_discounted then user_key end) as n_accounts,
        cast(max(case when review_number <= $min_accounts then reviewed_at end) as date) as first_seen
    from ordered
    group by incident_id
)

select
    incident_id,
    item_key,
    findings.kind,
    flagged.start_time,
    flagged.end_time,
    totals.n_accounts,
    totals.first_seen,
    flagged.status,
    flagged.n_reviews,
    flagged.n_discounted,
    flagged.n_undecided,
    flagged.n_counted,
    flagged.counted_sum,
    flagged.mean_rating,
    (items.n_reviewers * items.mean_rating - flagged.n_reviews * flagged.mean_rating)
    / nullif(items.n_reviewers - flagged.n_reviews, 0) as other_mean_rating,
    case
        when abs(flagged.mean_rating - items.mean_rating) > 1e-9
            then case when flagged.mean_rating > items.mean_rating then 'up' else 'down' end
        when flagged.mean_rating > $midpoint then 'up'
        else 'down'
    end as direction,
    findings.evidence
from flagged
inner join totals using (incident_id)
inner join findings using (incident_id)
inner join items using (item_key)
