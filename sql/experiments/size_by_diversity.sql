-- Figure 5: groups in up to ten size bins of about equal count, each split at its own median EDiv.
-- Equal sizes stay in one bin. One row per bin and half.
with binned as (
    select
        n_reviewers,
        round(ediv, 12) as ediv,
        abs_error,
        10 * (rank() over (order by n_reviewers) - 1) // count(*) over () as bin
    from group_scores
    where abs_error is not null and ediv is not null
),

bins as (
    select
        bin,
        min(n_reviewers) as size_min,
        max(n_reviewers) as size_max,
        median(ediv) as median_ediv
    from binned
    group by bin
)

select
    bins.size_min,
    bins.size_max,
    case when binned.ediv > bins.median_ediv then 'high' else 'low' end as half,
    count(*) as n,
    avg(binned.abs_error) as mean_error,
    avg(binned.abs_error * binned.abs_error) as mean_square
from binned
inner join bins using (bin)
group by bins.size_min, bins.size_max, half
order by bins.size_min, half
