-- The mean of all ratings. One row.
select sum(n_reviewers * mean_rating) / sum(n_reviewers) as mean_rating from items
