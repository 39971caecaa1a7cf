-- Typed verdicts, with the rejection reason of each invalid row. One row per record.
with parsed as (
    select
        *,
        case
            when list_contains($fraud_values::varchar[], lower(trim(verdict))) then 'fraud'
            when list_contains($genuine_values::varchar[], lower(trim(verdict))) then 'genuine'
        end as parsed_verdict
    from dated
)

select
    file_index,
    line,
    raw,
    case when parse_error is null then trim(user_id) end as user_id,
    nullif(trim(item_id), '') as item_id,
    parsed_verdict as verdict,
    event_time,
    case
        when parse_error is not null then parse_error
        when is_deleted or list_contains($missing::varchar[], coalesce(trim(verdict), '')) then 'unrated'
        when regexp_full_match(coalesce(trim(user_id), ''), $invalid_id_pattern) then 'missing user id'
        when parsed_verdict is null then 'unreadable verdict'
        when event_time is null and not list_contains($missing_dates::varchar[], lower(trim(date_text)))
            then 'unreadable date'
    end as rejection_reason,
    if(parsed_verdict is null, verdict, date_text) as rejected_value
from parsed
