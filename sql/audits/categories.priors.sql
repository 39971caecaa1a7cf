-- Priors that do not sum to 1, over the main categories or within one of them.
select
    parent,
    sum(prior) as total
from published_categories
group by parent
having abs(sum(prior) - 1) > 1e-9
