-- The lowest keys above all that are in use. One row.
select
    (select coalesce(max(item_key), -1) + 1 from item_keys) as item_key,
    (select coalesce(max(user_key), -1) + 1 from user_keys) as user_key
