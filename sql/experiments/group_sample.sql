-- Groups for the rank correlations, in an order that only their ids decide. One row per item.
select
    group_scores.n_reviewers,
    group_scores.ediv,
    group_scores.vdiv,
    group_scores.abs_error
from group_scores
inner join items using (item_key)
where group_scores.abs_error is not null and group_scores.ediv is not null
order by md5(items.item_id)
limit $limit
