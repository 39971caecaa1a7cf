-- The frequency of each score, rounded to three decimals. One row per value.
select
    round(score, 3) as value,
    count(*) as n_rows
from incoming
where score is not null
group by all
