-- The expertise of some reviewers. One row per user and main category.
select
    user_key,
    category_key,
    expertise
from expertise_scores
where user_key in (select unnest($user_keys))
