-- The correlation of the mean ratings with the reference, or null if either is constant. One row.
select
    count(*) as n_items,
    round(covar_pop(mean_rating, reference) / nullif(stddev_pop(mean_rating) * stddev_pop(reference), 0), 6)
        as correlation
from items
where reference is not null
