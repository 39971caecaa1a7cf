-- The item ids of the source that was read. One row per id.
select distinct item_id from incoming
