-- Published: the scores of each item's reviewers as a group. One row per item.
select
    items.item_id,
    group_scores.n_reviewers,
    group_scores.mean_rating,
    group_scores.ediv,
    group_scores.vdiv,
    group_scores.abs_error,
    items.title,
    items.reference
from group_scores
inner join items using (item_key)
