-- Extracts the mapped keys of JSON records as text. An array stays JSON.
-- One row per record.
with split as (
    select
        *,
        try(json_extract_string(raw, $pointers)) as cells
    from lines
)

select
    file_index,
    line,
    raw,
    cells,
    case
        when cells is null and regexp_full_match(raw, '\s*') then 'blank'
        when cells is null then 'truncated or malformed JSON'
        when strlen(raw) > $max_line_bytes + 1 then 'line too long'
    end as parse_error
from split
