-- The named critics' mean rating as the reference. One row per item that they rated.
select
    item_key,
    avg(rating) as reference
from critic_reviews
group by item_key
