-- Format 1 had no weights for single reviews. No rows.
select
    cast(null as int) as user_key,
    cast(null as int) as item_key,
    cast(null as double) as weight
where false
