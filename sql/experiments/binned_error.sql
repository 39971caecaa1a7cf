-- Figures 3 and 4: groups in five equal bins by each measure, highest first. Groups that tie share
-- their tie's mean error, so that ids decide nothing. One row per measure and bin.
with referenced_groups as (
    select * from group_scores
    where abs_error is not null and n_reviewers < $size_below
),

measured as (
    select
        'n_reviewers' as measure,
        cast(n_reviewers as double) as x,
        abs_error
    from referenced_groups
    union all
    select
        'ediv' as measure,
        round(ediv, 12) as x,
        abs_error
    from referenced_groups
    where ediv is not null
    union all
    select
        'vdiv' as measure,
        round(vdiv, 12) as x,
        abs_error
    from referenced_groups
),

binned as (
    select
        measure,
        x,
        ntile(5) over (partition by measure order by x desc) as bin,
        avg(abs_error) over (partition by measure, x) as error,
        avg(abs_error * abs_error) over (partition by measure, x) as square
    from measured
)

select
    measure,
    bin,
    min(x) as x_min,
    max(x) as x_max,
    count(*) as n,
    avg(error) as mean_error,
    avg(square) as mean_square
from binned
group by measure, bin
order by measure, bin
