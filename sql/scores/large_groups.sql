-- Items with too many reviewers for one batch. One row per item.
select
    item_key,
    n_reviewers
from items
where n_reviewers > $min_size
order by item_key
