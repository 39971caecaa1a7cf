-- The number of reviewers from which reviewer_sample.sql draws. One row.
select count(*) as n_reviewers from reviewer_scores
where diversity is not null and (rss is not null or not $with_rss)
