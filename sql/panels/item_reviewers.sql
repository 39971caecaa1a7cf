-- The reviewers of $items. One row per item and user.
select
    item_key,
    user_key
from reviews
where item_key in (select unnest($items))
order by user_key
