-- The stored versions of the pairs that a file's previous content had, and that it no longer has.
-- One row per version.
with absent as (
    select * from previous_versions anti join staged_reviews using (user_key, item_key)
)

select * from stored_reviews semi join absent using (user_key, item_key)
