-- Format 1 kept only the reviewed items. No rows.
select
    cast(null as varchar) as item_id,
    cast(null as varchar) as title,
    cast(null as varchar) as label
where false
