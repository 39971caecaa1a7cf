-- The verdicts in force on the snapshot's accounts (item_key is null) and reviews. The latest wins, but a
-- verdict on an incident yields to one on the review or the account. One row per user and item.
with all_verdicts as (
    select * from stored_verdicts
    union all
    select * from stored_moderator_verdicts
),

latest as (
    select
        split_part(id, chr(31), 1) as user_id,
        nullif(split_part(id, chr(31), 2), '') as item_id,
        is_fraud,
        is_from_incident
    from all_verdicts
    where replaced_by is null
    qualify
        row_number() over (
            partition by id
            order by is_from_incident asc, decided_at desc nulls last, load_id desc, position desc
        ) = 1
),

account_verdicts as (
    select
        user_key,
        cast(null as int) as item_key,
        is_fraud
    from latest
    inner join users using (user_id)
    where item_id is null
),

review_verdicts as (
    select
        user_key,
        item_key,
        is_fraud
    from latest
    inner join users using (user_id)
    inner join items using (item_id)
    where not is_from_incident or user_key not in (select user_key from account_verdicts)
)

select * from account_verdicts
union all
select * from review_verdicts semi join reviews using (user_key, item_key)
