-- Figures 1 and 2: reviewers gathered on a grid, so that a scatter of millions stays small. Quantity and
-- credibility are on log axes. One row per outcome, measure and cell.
with outcomes as (
    select
        n_reviews,
        round(diversity, 12) as diversity,
        credibility,
        round(case when $outcome = 'rss' then rss else score_entropy end, 12) as y
    from reviewer_scores
    where case when $outcome = 'rss' then rss else score_entropy end is not null
),

-- One pass gathers the reviewers by their cells on all three axes.
cells as (
    select
        floor(ln(n_reviews) * 12) as n_reviews_cell,
        floor(diversity * 100) as diversity_cell,
        floor(ln(credibility) * 8 + 1e-9) as credibility_cell,
        floor(sqrt(y) * $y_cells) as y_cell,
        sum(cast(n_reviews as double)) as n_reviews_sum,
        sum(diversity) as diversity_sum,
        sum(credibility) as credibility_sum,
        sum(y) as y_sum,
        sum(y * y) as sum_of_squares,
        count(*) as n
    from outcomes
    group by n_reviews_cell, diversity_cell, credibility_cell, y_cell
),

points as (
    select
        *,
        'n_reviews' as measure,
        n_reviews_sum as x_sum,
        n_reviews_cell as x_cell
    from cells
    union all
    select
        *,
        'diversity' as measure,
        diversity_sum as x_sum,
        diversity_cell as x_cell
    from cells
    union all
    select
        *,
        'credibility' as measure,
        credibility_sum as x_sum,
        credibility_cell as x_cell
    from cells
)

select
    measure,
    sum(x_sum) / sum(n) as x,
    sum(y_sum) / sum(n) as y,
    cast(sum(n) as bigint) as n,
    cast(x_cell as integer) as x_cell,
    sum(sum_of_squares) as sum_of_squares
from points
where x_cell is not null
group by measure, x_cell, y_cell
order by measure, x_cell, y_cell
