-- The ids of $item_keys. One row per item.
select
    item_key,
    item_id
from items
where item_key in (select unnest($item_keys))
