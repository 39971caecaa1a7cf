-- A reviewer's share of each main category beside the prior, with their expertise. One row per main category.
with reviewer_expertise as (
    select * from expertise_scores
    where user_key = $user_key
)

select
    main_categories.category,
    coalesce(reviewer_expertise.n_reviews, 0) as n_reviews,
    coalesce(reviewer_expertise.n_reviews / sum(reviewer_expertise.n_reviews) over (), 0) as share,
    main_categories.prior,
    coalesce(reviewer_expertise.expertise, 0) as expertise
from main_categories
left join reviewer_expertise using (category_key)
order by n_reviews desc, main_categories.n_items desc, main_categories.category asc
