-- The frequency of each rating, rounded to three decimals. One row per value.
select
    round(rating, 3) as value,
    count(*) as n_rows
from incoming
where rating is not null
group by all
