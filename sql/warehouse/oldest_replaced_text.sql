-- When the oldest retained text was replaced. One row.
select min(replaced_at) as replaced_at from replaced_texts
