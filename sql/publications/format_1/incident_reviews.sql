-- Format 1 has no flagged reviews. No rows.
select
    cast(null as varchar) as incident_id,
    cast(null as int) as item_key,
    cast(null as int) as user_key,
    cast(null as double) as rating,
    cast(null as timestamp) as reviewed_at
where false
