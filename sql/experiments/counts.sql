-- The size of the data as of the date, and the means that the index follows over time. One row.
select
    (select count(*) from reviews) as reviews,
    (
        select count(*) from reviews
        where reviewed_at is null
    ) as undated_reviews,
    (select count(*) from users) as reviewers,
    (select count(*) from items) as items,
    (select count(*) from main_categories) as categories,
    (select count(*) from sub_categories) as sub_categories,
    (select count(*) from items anti join item_categories using (item_key)) as items_without_category,
    (select count(reference) from items) as items_with_reference,
    (select avg(rating) from reviews) as mean_rating,
    (select avg(diversity) from reviewer_scores) as mean_diversity,
    (select avg(abs_error) from group_scores) as mean_abs_error
