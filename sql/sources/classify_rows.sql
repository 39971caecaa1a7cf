-- Validated rows, with the original text of the rejected ones.
-- One row per line. `accepted` is null for a blank line.
select
    * exclude (file_index, raw, rejection_reason), -- noqa: AM04
    ($file_nos::int[])[file_index::bigint + 1] as file_no,
    case when rejection_reason is null then true when rejection_reason != 'blank' then false end as accepted,
    case when rejection_reason not in ('blank', 'unrated') then rejection_reason end as rejection_reason,
    case when rejection_reason not in ('blank', 'unrated') then rtrim(raw) end as raw
from validated
