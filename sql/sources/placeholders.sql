-- The candidates that several people share. A repeat is a further review of an item, unless it is a
-- dated copy. One row per placeholder id.
with pairs as (
    select
        user_id,
        count(*) as n_rows,
        count(distinct hash(rating, reviewed_at, text)) as n_reviews,
        count(distinct rating) as n_ratings,
        bool_and(reviewed_at is null) as is_undated
    from incoming
    where user_id in (select unnest($candidates::varchar[])) and not is_deleted
    group by user_id, item_id
),

users as (
    select
        user_id,
        sum(n_rows)::bigint as n_rows,
        count(*) as n_items,
        sum(if(is_undated, n_rows, n_reviews) - 1) as n_repeats,
        -- One account that posts the same rating many times is a spammer, and must stay one reviewer.
        count(*) filter (where n_reviews >= 3 and n_ratings >= 2) >= 2 or max(n_ratings) >= 4
            as has_mixed_repeats
    from pairs
    group by user_id
),

typical as (
    select
        coalesce(quantile_disc(n_repeats / n_rows, 0.5), 0) as repeat_share,
        coalesce(max(n_rows), 0) as max_rows
    from users
    where not list_contains($known_ids::varchar[] || $possible_ids::varchar[], lower(user_id))
)

select
    user_id,
    n_rows,
    n_items
from users
cross join typical
where
    list_contains($known_ids::varchar[], lower(user_id))
    or (
        list_contains($possible_ids::varchar[], lower(user_id))
        and (
            (n_repeats >= 2 and n_repeats / n_rows > 3 * repeat_share + 0.1)
            or n_rows > 2 * greatest(max_rows, 2) + 2 * sqrt(n_rows)
        )
    )
    or (has_mixed_repeats and n_repeats >= $min_repeats and n_repeats / n_rows > 3 * repeat_share + 0.1)
order by n_rows desc, user_id asc
