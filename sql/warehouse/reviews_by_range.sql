-- The stored versions inside any of `load_ranges` if $is_contained, or else outside all. One row per version.
with covered_ranges as (
    select
        first_no,
        max(max(last_no)) over (order by first_no) as last_no
    from load_ranges
    group by first_no
)

select stored_reviews.*
from stored_reviews
asof left join covered_ranges on stored_reviews.review_no >= covered_ranges.first_no
where (stored_reviews.review_no <= coalesce(covered_ranges.last_no, -1)) = $is_contained
