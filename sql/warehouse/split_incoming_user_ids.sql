-- The users of one split, so that the cluster shuffles fewer rows. One row per user.
select distinct user_id from incoming
