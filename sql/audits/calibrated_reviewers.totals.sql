-- Reviewers that are missing or duplicated: the counts, if they differ. At most one row.
with counts as (
    select
        (select count(*) from published_calibrated_reviewers) as published,
        (select count(*) from users) as expected
)

select * from counts
where published != expected
