-- The share of $values that $date_format parses to a plausible date, and the years that they span. One row.
-- A value must have the full width of the format, because strptime also accepts fields with fewer digits.
with parsed as (
    select
        value,
        try_strptime(value, $date_format) as parsed_time
    from unnest($values::varchar[]) as dates (value)
)

select
    avg(coalesce(
        parsed_time between date '1990-01-01' and current_date + 2
        and length(strftime(parsed_time, $date_format)) = length(value),
        false
    )::int) as share,
    count(distinct year(parsed_time)) as n_years
from parsed
