-- The mean expertise over U, with 0 for those who have none: e_c (equation 12). One row per main category.
select
    category_key,
    sum(expertise) / (select count(*) from users) as mean_expertise
from expertise_scores
group by category_key
order by category_key
