-- The items whose mean rating moved most, among those that had a few reviews before. One row per item.
select
    items.item_id,
    items.title,
    items.n_reviewers - earlier_groups.n_reviewers as new_reviewers,
    earlier_groups.mean_rating as was,
    items.mean_rating as now
from items
inner join earlier_groups using (item_id)
where earlier_groups.n_reviewers >= 3 and abs(items.mean_rating - earlier_groups.mean_rating) > 1e-9
order by round(abs(items.mean_rating - earlier_groups.mean_rating), 9) desc, items.item_id asc
limit 5
