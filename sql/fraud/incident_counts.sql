-- The incidents by status, and what they discount. One row.
select
    count(distinct case when status = 'open' then incident_id end) as n_open,
    count(distinct case when status = 'fraud' then incident_id end) as n_fraud,
    count(distinct case when status = 'genuine' then incident_id end) as n_genuine,
    count(distinct case when is_discounted then item_key end) as n_items,
    count(distinct case when is_discounted then user_key end) as n_accounts,
    count(*) filter (where is_discounted) as n_reviews,
    (select count(*) from item_trends) as n_trends
from incident_reviews
