-- The mean reference score, on the reviews' scale. One row per item that has one.
select
    item_keys.item_key,
    $low + avg(stored_reference.share) * ($high - $low) as reference
from stored_reference
inner join item_keys on stored_reference.id = item_keys.item_id
where stored_reference.replaced_by is null and stored_reference.share is not null
group by item_keys.item_key
