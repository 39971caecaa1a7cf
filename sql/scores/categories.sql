-- Published: the priors. One row per main category, and per sub-category and parent.
with subs as (
    select
        case
            when $paired or sub_categories.sub_key = sub_categories.category_key
                then least(main.category, sub.category) || '⊕' || greatest(main.category, sub.category)
            else sub.category
        end as category,
        main.category as parent,
        sub_categories.n_items,
        sub_categories.prior
    from sub_categories
    inner join category_names as main using (category_key)
    inner join category_names as sub on sub_categories.sub_key = sub.category_key
)

select
    category,
    cast(null as varchar) as parent,
    n_items,
    prior
from main_categories
union all
select * from subs
order by parent nulls first, category
