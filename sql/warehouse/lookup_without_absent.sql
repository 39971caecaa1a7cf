-- A lookup table in which $load_id replaces the current rows that are in none of the loads $member_ids.
select
    * replace (
        coalesce(replaced_by, if(list_contains($member_ids, load_id), null, $load_id)) as replaced_by
    )
from stored
