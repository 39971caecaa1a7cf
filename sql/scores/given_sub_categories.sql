-- With a hierarchy: the children of each main category c that an item is under, or c⊕c if it is
-- under none. One row per item, main category and sub-category.
with children as (
    select distinct
        item_labels.item_key,
        label_categories.category_key,
        label_categories.sub_key
    from item_labels
    inner join label_categories using (label)
    where label_categories.sub_key is not null
)

select
    item_key,
    category_key,
    coalesce(children.sub_key, category_key) as sub_key
from item_categories
left join children using (item_key, category_key)
