-- n_c, and the share of category assignments held by each main category: p(c).
-- One row per main category.
with counts as (
    select
        category_key,
        count(*) as n_items
    from item_categories
    group by category_key
)

select
    category_key,
    category_names.category,
    counts.n_items,
    counts.n_items / sum(counts.n_items) over () as prior
from counts
inner join category_names using (category_key)
order by category_key
