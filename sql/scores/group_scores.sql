-- Each item's group, with the absolute error of its mean (AE, equation 20). One row per item.
with diversity as (
    select * from group_diversity
    union all
    select * from large_group_diversity
)

select
    item_key,
    items.n_reviewers,
    items.mean_rating,
    diversity.ediv,
    diversity.vdiv,
    abs(items.mean_rating - items.reference) as abs_error
from items
left join diversity using (item_key)
order by item_key
