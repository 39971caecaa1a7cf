-- I: the items with a review by the date, and their plain means. One row per item.
with means as (
    select
        item_key,
        count(*) as n_reviewers,
        avg(rating) as mean_rating
    from reviews
    group by item_key
),

titles as (
    select
        id as item_id,
        min(title) as title
    from stored_items
    where replaced_by is null and title is not null
    group by id
)

select
    item_key,
    item_keys.item_id,
    titles.title,
    reference.reference,
    means.n_reviewers,
    means.mean_rating
from means
inner join item_keys using (item_key)
left join titles using (item_id)
left join reference using (item_key)
order by item_key
