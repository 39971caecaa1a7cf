-- Validated rows with their text dates parsed in the order of their file. The date is validated last, so a
-- row whose date is now parsed is accepted. One row per line.
with dates as (
    select
        file_no,
        date_text,
        case
            when list_contains($day_first_files::int[], file_no) then day_first
            when list_contains($year_first_files::int[], file_no) then year_first
            else month_first
        end as parsed_time
    from incoming_dates
),

keyed_rows as (
    select
        *,
        case when rejection_reason = 'unreadable date' then rejected_value end as date_text
    from file_rows
)

select
    keyed_rows.* exclude (date_text, event_time, accepted, rejection_reason, raw, rejected_value),
    coalesce(parsed_time, event_time) as event_time,
    case when parsed_time is null then accepted else true end as accepted,
    case when parsed_time is null then rejection_reason end as rejection_reason,
    case when parsed_time is null then raw end as raw,
    case when parsed_time is null then rejected_value end as rejected_value
from keyed_rows
left join dates using (file_no, date_text)
