-- Format 1 has no account risk. No rows.
select
    cast(null as int) as user_key,
    cast(null as double) as risk,
    cast(null as boolean) as is_suspect,
    cast(null as double) as independence
where false
