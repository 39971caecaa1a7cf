-- Parses `date_format`, epochs and ISO dates. parse_text_dates.sql handles the rest. One row per record.
with epochs as (
    select
        *,
        timestamp as date_text,
        case
            when timestamp not like '____-__-%' -- a cast that fails takes longer than parsing the date
                then coalesce(try_cast(timestamp as double), try_cast(trim(timestamp) as double))
        end as epoch
    from rated
)

select
    *,
    case
        when $has_missing and list_contains($missing::varchar[], trim(date_text)) then null
        when $has_date_format and try_strptime(trim(date_text), $date_format) is not null
            then try_strptime(trim(date_text), $date_format)::timestamp
        when epoch is null
            then case
                when not regexp_matches(date_text, '^(19|2[01])\d\d-') then null
                when regexp_full_match(date_text, '[\d-]+([ T][\d:.]+)? *')
                    then try_cast(date_text as timestamp)
                when regexp_full_match(date_text, '[\d-]+[ T][\d:.]+(Z|[+-]\d\d(:?\d\d)?) *')
                    then try_cast(date_text as timestamptz)::timestamp
            end
        -- 1.7E+09 has been rounded. With eight significant digits, the error is under a minute.
        when
            (contains(date_text, 'E') or contains(date_text, 'e'))
            and not regexp_matches(date_text, '\.\d{7}')
            then null
        when epoch >= 1e8 and epoch < 1e10 then make_timestamp((epoch * 1e6)::bigint)
        when $has_day_numbers and epoch between 1 and 80000
            then timestamp '1899-12-30' + to_seconds(round(epoch * 86400))
        when regexp_full_match(trim(date_text), '(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?')
            then try_strptime(rpad(trim(date_text), 14, '0'), '%Y%m%d%H%M%S')
        -- A year, a day number, 240131 or 31012024 is not a second of the early 1970s.
        when epoch = 0 or epoch between 1900 and 1e8 then null
        when epoch between -2e9 and 1900 then make_timestamp((epoch * 1e6)::bigint)
        when epoch between 1e11 and 1e13 then make_timestamp((epoch * 1e3)::bigint)
        when epoch between 1e14 and 1e16 then make_timestamp(epoch::bigint)
        when epoch between 1e17 and 9e18 then make_timestamp(try_cast(date_text as bigint) // 1000)
    end as event_time
from epochs
