-- The item $item_id, reviewed or not. One row per label; the label is null if the item has none.
select
    items.item_id,
    items.title,
    items.n_reviewers,
    item_labels.label
from items
left join item_labels using (item_key)
where items.item_id = $item_id
union all
select
    item_id,
    title,
    0 as n_reviewers,
    label
from unreviewed_items
where item_id = $item_id
