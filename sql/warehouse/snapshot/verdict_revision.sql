-- The last entry of the moderators' log that the warehouse has loaded. One row.
select coalesce(max(position), 0) as revision from stored_moderator_verdicts
