-- Without a hierarchy: each pair of an item's categories is a sub-category of both, and an item
-- with one category c has c⊕c. One row per item, main category and sub-category.
select
    main.item_key,
    main.category_key,
    coalesce(other.category_key, main.category_key) as sub_key
from item_categories as main
left join item_categories as other
    on main.item_key = other.item_key and main.category_key != other.category_key
