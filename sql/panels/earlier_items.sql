-- The items with an earlier review, without their reference. One row per item.
select
    item_key,
    all_items.item_id,
    all_items.title,
    cast(null as double) as reference,
    count(*) as n_reviewers,
    avg(reviews.rating) as mean_rating
from reviews
inner join all_items using (item_key)
group by item_key, all_items.item_id, all_items.title
order by item_key
