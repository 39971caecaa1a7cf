-- The rows of a table's small segments, to be stored as one segment.
select * from stored
