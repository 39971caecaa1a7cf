-- The mean reference score of each item that matches by title, on the reviews' scale. One row per item.
select
    item_keys.item_key,
    $low + avg(stored_reference.share) * ($high - $low) as reference
from stored_reference
inner join title_matches on stored_reference.id = title_matches.id
inner join item_keys on title_matches.item_id = item_keys.item_id
where stored_reference.replaced_by is null and stored_reference.share is not null
group by item_keys.item_key
