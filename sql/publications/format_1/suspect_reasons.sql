-- Format 1 has no suspects. No rows.
select
    cast(null as int) as user_key,
    cast(null as varchar) as reasons
where false
