-- The ranges of the properties that every reviewer may have. Both are positive. One row.
select
    min(n_reviews) as min_activity,
    max(n_reviews) as max_activity,
    min(credibility) as min_credibility,
    max(credibility) as max_credibility
from reviewer_scores
