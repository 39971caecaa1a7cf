-- The reviews, marked as in the earlier or later half of their author's. A hash of the ids orders
-- those of the same moment. One row per user and item.
with halves as (
    select
        user_key,
        item_key,
        all_reviews.rating,
        all_reviews.reviewed_at,
        2 * row_number() over (
            partition by user_key
            order by
                all_reviews.reviewed_at asc nulls first,
                md5(all_users.user_id || ' ' || all_items.item_id) asc
        ) > 1 + count(*) over (partition by user_key) as later
    from all_reviews
    inner join all_users using (user_key)
    inner join all_items using (item_key)
)

select
    *,
    not later as earlier
from halves
