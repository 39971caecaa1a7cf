-- The ids in `[reference] reviewers` that have no review. One row per id.
select user_id from critics anti join user_keys using (user_id)
order by user_id
