-- One reviewer's scores. One row, or none.
with reviewer as (
    select * from users
    where user_id = $user_id
)

select * from reviewer inner join reviewer_scores using (user_key)
