-- The outcomes of the valid rows. The first row to repeat a version of a superseded load counts as accepted.
-- One row per load and outcome.
with transferred as (
    select min(review_no) as review_no
    from duplicates
    where outcome = 'duplicate' and list_contains($superseded_load_ids, original_no // $span)
    group by original_no
),

outcomes as (
    select
        review_no,
        case when deleted_at is null then 'accepted' else 'deleted' end as outcome
    from accepted_reviews
    union all
    select
        review_no,
        'accepted' as outcome
    from transferred
    union all
    select
        review_no,
        outcome
    from duplicates anti join transferred using (review_no)
)

select
    review_no // $span as load_id,
    outcome,
    count(*) as n_rows
from outcomes
group by load_id, outcome
