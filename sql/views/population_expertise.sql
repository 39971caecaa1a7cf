-- The population's mean expertise. One row per main category.
select
    main_categories.category,
    mean_expertise.mean_expertise
from main_categories
inner join mean_expertise using (category_key)
order by category_key
