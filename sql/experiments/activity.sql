-- Tables 1 and 2: how many reviewers wrote, and how many items got, each number of reviews.
-- One row per side and number.
select
    'reviewers' as side,
    n_reviews,
    count(*) as n
from reviewer_scores
group by n_reviews
union all
select
    'items' as side,
    n_reviewers as n_reviews,
    count(*) as n
from items
group by n_reviewers
order by side, n_reviews
