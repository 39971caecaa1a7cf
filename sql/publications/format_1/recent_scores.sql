-- Format 1 has no recent scores. No rows.
select
    cast(null as int) as item_key,
    cast(null as date) as trend_since,
    cast(null as double) as recent_score
where false
