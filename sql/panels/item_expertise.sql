-- The summed expertise of the reviewers of $items. One row per item and main category.
select
    reviews.item_key,
    expertise_scores.category_key,
    sum(expertise_scores.expertise) as expertise
from reviews
inner join expertise_scores using (user_key)
where reviews.item_key in (select unnest($items))
group by reviews.item_key, expertise_scores.category_key
