-- The popular items whose reviewers' expertise is least like everyone's. One row per item.
select
    item_key,
    items.item_id,
    items.title,
    items.n_reviewers,
    items.mean_rating,
    items.reference,
    group_scores.ediv
from group_scores
inner join items using (item_key)
where items.n_reviewers >= $popular and group_scores.ediv is not null
order by round(group_scores.ediv, 12), items.item_id
limit 10
