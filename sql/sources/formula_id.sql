-- An id that a spreadsheet wrapper such as ="007" encloses, among the first reviews. At most one row.
with first_rows as (
    select unnest([user_id, item_id]) as id
    from incoming
    limit 2000 -- noqa: AM09
)

select id from first_rows
where id like '="%"'
order by id
limit 1
