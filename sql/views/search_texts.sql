-- The texts that an item is found by, the most reviewed item first. One row per item.
with categories as (
    select
        item_categories.item_key,
        string_agg(main_categories.category, ' ') as categories
    from item_categories
    inner join main_categories using (category_key)
    group by item_categories.item_key
)

select
    items.item_key,
    items.item_id,
    coalesce(items.title, items.item_id) as title,
    concat_ws(' ', items.title, items.item_id, categories.categories) as text
from items
left join categories using (item_key)
order by items.n_reviewers desc, items.item_id asc
