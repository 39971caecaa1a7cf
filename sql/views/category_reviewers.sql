-- The reviewers of one main category. One row per user.
select user_key from expertise_scores
where category_key = $category_key
