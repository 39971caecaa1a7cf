-- Parses dates such as 31/1/24 2:30 PM, 31012024 and "Reviewed on Jan 31st, 2024" in all three orders.
-- One row per file and date that is neither an epoch nor ISO. An order that does not fit gives null.
with distinct_dates as (
    select distinct
        file_no,
        rejected_value as date_text
    from file_rows
    where rejection_reason = 'unreadable date'
),

clock_positions as (
    select
        *,
        case
            when regexp_full_match(date_text, '(?i)[^:：(]+ \d\d?:\d\d[\d:.]* ?([ap]m)? ?(utc|[+-][\d:]+)? *')
                then instr(date_text, ':') - if(date_text[instr(date_text, ':') - 2] = ' ', 1, 2)
        end as clock_position
    from distinct_dates
),

-- Nearly every time is unique, but days and clocks repeat. So they are parsed apart, each with a placeholder
-- for the other.
split_dates as materialized (
    select
        file_no,
        date_text,
        coalesce(left(date_text, clock_position - 1) || '0:00', date_text) as day_text,
        '2000/1/1 ' || coalesce(substr(date_text, clock_position), '0:00') as clock_text
    from clock_positions
),

distinct_texts as (
    select day_text as date_text from split_dates
    union
    select clock_text as date_text from split_dates
),

lowered as (
    select
        *,
        case
            -- A spreadsheet removes the leading zero of 01022024.
            when regexp_full_match(trim(date_text), '\d{7,8}')
                then regexp_replace(lpad(trim(date_text), 8, '0'), '(..)(..)', '\1 \2 ')
            else regexp_replace(
                regexp_replace(
                    translate(lower(date_text), '：／－０１２３４５６７８９', ':/-0123456789'),
                    '(?:[\s\pZ年月日년월일]|\([^)\d]*\))+', ' ', 'g'
                ),
                '^ ?(\d{4})(\d\d)(\d\d)t(\d\d):?(\d\d):?(\d\d)', '\1-\2-\3 \4:\5:\6'
            )
        end as spelling
    from distinct_texts
),

matched as (
    select
        *,
        regexp_extract(
            spelling,
            '^(.*?)(?:(?:t|at )?(\d\d?:\d\d[\d:.]*) ?([ap]m)? ?(?:z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?(.*))?$',
            ['before', 'clock', 'meridiem', 'zone', 'after']
        ) as parts
    from lowered
),

-- The date without its weekday and ordinal suffix, as words separated by single spaces.
tokenized as (
    select
        date_text,
        parts['clock'] as clock,
        parts['meridiem'] as meridiem,
        parts['zone'] as utc_offset,
        trim(regexp_replace(
            regexp_replace(
                parts['before'] || ' ' || parts['after'],
                '^ ?(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th|er)\b|\bde\b', '\1', 'g'
            ),
            '[ ,./-]+', ' ', 'g'
        )) as words
    from matched
),

translated as (
    select
        *,
        regexp_matches(words, '[^\d ]') as has_letters,
        case
            when has_letters
                then array_to_string(list_transform(string_split(words, ' '), lambda word: coalesce(
                    ($english_months::varchar[])[list_position($month_names::varchar[], word)], word
                )), ' ')
        end as english_words
    from tokenized
),

-- The date within a phrase. A word after a time may be a time zone, so there the date must come last.
extracted as (
    select
        *,
        case
            when has_letters
                then regexp_extract(
                    english_words,
                    '(?:^|[^\d ] ?)\b(\d\d? [a-z]{3,9} (?:\d{4}|\d\d$)|[a-z]{3,9} \d\d? (?:\d{4}|\d\d$)'
                    || '|\d{4} \w+ \d\d?|\d\d? \d\d? \d{4})( ?\D*)$',
                    ['day', 'suffix']
                )
        end as phrase,
        case
            when not has_letters then words
            when clock = '' or phrase['suffix'] = '' then phrase['day']
        end as day
    from translated
),

days as (
    select
        date_text,
        case
            when regexp_matches(day, '^(19|2[01])\d\d ')
                then try_strptime(day, ['%Y %m %d', '%Y %b %d', '%Y %B %d'])
            when regexp_matches(day, '[a-z].* (19|2[01])\d\d$')
                then try_strptime(day, ['%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y'])
            when regexp_matches(day, '[a-z].* \d\d$')
                then try_strptime(day, ['%d %b %y', '%d %B %y', '%b %d %y', '%B %d %y'])
        end as unambiguous,
        case when regexp_full_match(day, '\d\d? \d\d? (19|2[01])?\d\d') then day end as digits,
        case when regexp_full_match(day, '\d\d \d\d? \d\d?') then day end as short_digits,
        case
            when clock = '' then interval '0 seconds'
            when meridiem = ''
                then try_strptime(clock, ['%H:%M', '%H:%M:%S', '%H:%M:%S.%n']) - timestamp '1900-01-01'
            else try_strptime(clock || meridiem, ['%I:%M%p', '%I:%M:%S%p']) - timestamp '1900-01-01'
        end + case
            when utc_offset = '' then interval '0 seconds'
            else try_strptime(utc_offset, '%z')::timestamp - timestamp '1900-01-01'
        end as utc_time
    from extracted
),

parsed as materialized (
    select
        date_text,
        coalesce(unambiguous, try_strptime(digits, ['%d %m %y', '%d %m %Y'])) + utc_time as day_first,
        coalesce(unambiguous, try_strptime(digits, ['%m %d %y', '%m %d %Y'])) + utc_time as month_first,
        coalesce(unambiguous, try_strptime(short_digits, '%y %m %d')) + utc_time as year_first
    from days
),

clocks as (
    select
        date_text as clock_text,
        year_first - timestamp '2000-01-01' as utc_time
    from parsed
)

select
    split_dates.file_no,
    split_dates.date_text,
    parsed.day_first + clocks.utc_time as day_first,
    parsed.month_first + clocks.utc_time as month_first,
    parsed.year_first + clocks.utc_time as year_first
from split_dates
inner join parsed on split_dates.day_text = parsed.date_text
inner join clocks using (clock_text)
