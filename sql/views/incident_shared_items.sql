-- The items outside an incident that two or more of its accounts rated, the most shared first.
-- One row per item.
with members as (
    select user_key from incident_reviews
    where incident_id = $incident_id
),

targets as (
    select item_key from incidents
    where incident_id = $incident_id
),

shared as (
    select
        item_key,
        count(*) as n_accounts,
        avg(rating) as accounts_mean_rating
    from reviews
    semi join members using (user_key)
    anti join targets using (item_key)
    group by item_key
    having count(*) > 1
)

select
    items.item_id,
    items.title,
    shared.n_accounts,
    shared.accounts_mean_rating,
    items.n_reviewers / (select count(*) from users) as population_share,
    (items.n_reviewers * items.mean_rating - shared.n_accounts * shared.accounts_mean_rating)
    / nullif(items.n_reviewers - shared.n_accounts, 0) as other_mean_rating
from shared
inner join items using (item_key)
order by shared.n_accounts desc, items.n_reviewers asc, items.item_id asc
limit $row_limit
