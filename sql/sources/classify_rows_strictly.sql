-- Validated rows of files that are expected to be well-formed. The first invalid row aborts the query.
-- One row per record.
select
    columns(lambda name: name not in ('file_index', 'line', 'raw', 'rejection_reason', 'rejected_value')),
    ($file_nos::int[])[file_index::bigint + 1] as file_no,
    case
        when rejection_reason is null then true
        when rejection_reason = 'unrated' then false
        else error(rejection_reason)
    end as accepted
from validated
