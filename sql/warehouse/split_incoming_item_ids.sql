-- The items of one split, so that the cluster shuffles fewer rows. One row per item.
select distinct item_id from incoming
