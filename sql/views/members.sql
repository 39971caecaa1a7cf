-- The scores of some reviewers. One row per user.
with selected_users as (
    select * from users
    where user_id in (select unnest($user_ids))
)

select * from selected_users inner join reviewer_scores using (user_key)
order by user_key
