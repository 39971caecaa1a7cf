-- A credibility's rank among all reviewers. One row.
select
    count(*) filter (where credibility > $credibility * (1 + 1e-9)) + 1 as rank,
    count(*) as n_reviewers
from reviewer_scores
