-- The review count and mean of each item, in the order of the ids. One row per item.
select
    item_key,
    n_reviewers,
    mean_rating
from items
order by item_id
