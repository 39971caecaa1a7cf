-- The rejected rows of format 1, whose authors are not known yet.
select
    *,
    null::varchar[] as user_ids
from stored
