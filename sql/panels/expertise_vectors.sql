-- The $users with their expertise vectors. One row per user.
select
    user_key,
    users.user_id,
    reviewer_scores.n_reviews,
    list(expertise_scores.category_key) as categories,
    list(expertise_scores.expertise) as expertise
from users
inner join reviewer_scores using (user_key)
inner join expertise_scores using (user_key)
where user_key in (select unnest($users))
group by user_key, users.user_id, reviewer_scores.n_reviews
