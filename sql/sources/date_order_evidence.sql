-- The evidence on each file's date order: a date that fits only day-first, only month-first, and both.
-- With two-digit years, year-first wins if it gives more dates that are not in the future, or as many in
-- fewer distinct years. One row per file whose dates depend on the order.
with evidence as (
    select
        file_no,
        min(trim(date_text)) filter (where month_first is null and day_first is not null) as only_day_first,
        min(trim(date_text)) filter (where day_first is null and month_first is not null) as only_month_first,
        min(trim(date_text)) filter (where day_first != month_first) as ambiguous,
        count(*) filter (where day_first < current_date + 2) as n_day_first,
        count(*) filter (where month_first < current_date + 2) as n_month_first,
        count(*) filter (where year_first < current_date + 2) as n_year_first,
        count(distinct year(year_first)) < count(distinct year(coalesce(day_first, month_first)))
            as has_fewer_years
    from incoming_dates
    where day_first is distinct from month_first or day_first is distinct from year_first
    group by file_no
)

select
    file_no,
    case
        when n_year_first = greatest(n_day_first, n_month_first)
            then n_day_first != n_month_first and has_fewer_years
        else n_year_first > greatest(n_day_first, n_month_first)
    end as is_year_first,
    only_day_first,
    only_month_first,
    ambiguous
from evidence
order by file_no
