-- The rejected rows with their possible authors. One row per file and line.
select
    candidate_rejects.* replace (
        coalesce(candidate_rejects.user_ids, reject_authors.user_ids, []) as user_ids
    )
from candidate_rejects
left join reject_authors using (load_id, raw)
