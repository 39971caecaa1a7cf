-- Tables that count a review twice or not at all. One row per table whose total differs.
with assignments as (
    select coalesce(sum(n_reviewers), 0) as n from items inner join item_categories using (item_key)
),

totals as (
    select
        'reviewers' as published,
        (select sum(n_reviews) from published_reviewers) as actual,
        (select count(*) from reviews) as expected
    union all
    select
        'groups' as published,
        (select sum(n_reviewers) from published_groups) as actual,
        (select count(*) from reviews) as expected
    union all
    select
        'expertise' as published,
        (select coalesce(sum(n_reviews), 0) from published_expertise) as actual,
        (select n from assignments) as expected
)

select * from totals
where actual is distinct from expected
