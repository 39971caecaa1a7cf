-- The date of the first review that a change to a lookup table affects. One row.
with changed_users as (
    select user_key from user_keys semi join changed_ids on user_id = split_part(id, chr(31), 1)
    where $id_column = 'user_id'
),

changed_items as (
    select item_key
    from item_keys
    semi join changed_ids on item_id = id
    where $id_column = 'item_id'
)

select cast(cast(min(coalesce(reviewed_at, timestamp '0001-01-01')) as date) as varchar) as since
from stored_reviews
where
    user_key in (select user_key from changed_users)
    or item_key in (select item_key from changed_items)
    -- A reference that is matched by title may affect any item.
    or exists (
        select 1 from changed_ids
        where $id_column is null or starts_with(id, 'title:')
    )
