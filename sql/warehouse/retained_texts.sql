-- The replaced text that is still outdated, and was replaced after $cutoff. One row per version.
select * from stored semi join outdated_texts using (review_no)
where replaced_at >= $cutoff
