-- The rows that the reader rejected. `user_ids` is null if it parsed no user_id. One row per file and line.
select
    ($first_load_id + file_no)::bigint as load_id,
    line::bigint as line,
    reason,
    raw,
    if(user_id is null, null, [user_id]) as user_ids
from incoming_rejects
