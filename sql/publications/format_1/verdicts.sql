-- Format 1 had no verdicts.
select
    null::int as user_key,
    null::int as item_key,
    null::boolean as is_fraud
where false
