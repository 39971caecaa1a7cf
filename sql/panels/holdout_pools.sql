-- The later reviewers of the holdout items who have a profile, with their holdout_reviews.
-- One row per item and user.
select
    item_key,
    users.user_id,
    reviewer_scores.n_reviews,
    holdout_reviews.rating,
    holdout_reviews.text
from holdout_reviews
inner join holdout_items using (item_key)
inner join users using (user_key)
inner join reviewer_scores using (user_key)
order by users.user_id
