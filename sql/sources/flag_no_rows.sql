-- The columns of flag_removed_rows.sql for a file without a `deleted` column or a filter.
-- It is planned faster. One row per record.
select
    *,
    false as is_filtered,
    false as is_deleted,
    false as has_unreadable_deletion,
    null::timestamp as deleted_at
from fields
