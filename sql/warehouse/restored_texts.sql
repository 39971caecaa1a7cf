-- The replaced text that is current again. One row per version.
select * exclude (replaced_at) from replaced_texts anti join outdated_texts using (review_no)
