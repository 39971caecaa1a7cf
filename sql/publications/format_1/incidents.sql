-- Format 1 has no incidents. No rows.
select
    cast(null as varchar) as incident_id,
    cast(null as int) as item_key,
    cast(null as varchar) as kind,
    cast(null as timestamp) as start_time,
    cast(null as timestamp) as end_time,
    cast(null as bigint) as n_accounts,
    cast(null as date) as first_seen,
    cast(null as varchar) as status,
    cast(null as varchar) as direction,
    cast(null as bigint) as n_reviews,
    cast(null as bigint) as n_undecided,
    cast(null as double) as n_counted,
    cast(null as double) as mean_rating,
    cast(null as double) as other_mean_rating,
    cast(null as double) as score_with_incident,
    cast(null as double) as score_without_incident,
    cast(null as double) as score_effect,
    cast(null as varchar) as evidence
where false
