-- The items that are new to the warehouse, in the order of their future keys. One row per item.
with incoming_ids as (
    select distinct item_id from incoming_item_ids
)

select item_id from incoming_ids
anti join item_keys using (item_id)
order by item_id
