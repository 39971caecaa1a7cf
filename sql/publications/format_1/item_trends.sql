-- Format 1 has no trends. No rows.
select
    cast(null as int) as item_key,
    cast(null as date) as trend_since,
    cast(null as bigint) as n_before,
    cast(null as double) as mean_before,
    cast(null as bigint) as n_after,
    cast(null as double) as mean_after
where false
