-- The texts that an item without reviews is found by. One row per item, numbered in this order.
select
    row_number() over (order by item_id) - 1 as item_key,
    item_id,
    coalesce(max(title), item_id) as title,
    concat_ws(' ', max(title), item_id, string_agg(label, ' ')) as text
from unreviewed_items
group by item_id
order by item_id
