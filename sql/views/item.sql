-- One item's scores. One row, or none.
with item as (
    select
        item_key,
        item_id,
        title,
        reference
    from items
    where item_id = $item_id
)

select * from item inner join group_scores using (item_key)
