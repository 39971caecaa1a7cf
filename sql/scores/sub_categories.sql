-- n_s, and each sub-category's share of its main category: p(s|c). Slots number the rows in order.
-- One row per main category and sub-category.
with counts as (
    select
        category_key,
        sub_key,
        count(*) as n_items
    from item_sub_categories
    group by category_key, sub_key
)

select
    cast(row_number() over (order by category_key, sub_key) - 1 as integer) as slot,
    category_key,
    sub_key,
    n_items,
    n_items / sum(n_items) over (partition by category_key) as prior
from counts
order by slot
