-- How long an array must be to be indexed by every key. One row.
select
    (select max(user_key) + 1 from users) as users,
    (select max(item_key) + 1 from items) as items,
    (select count(*) from main_categories) as categories
