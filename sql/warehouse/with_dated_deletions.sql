-- The stored reviews, with $deletion_time for the deletions that had no time yet. One row per version.
select * replace (case when deleted_at = $pending_time then $deletion_time else deleted_at end as deleted_at)
from stored
