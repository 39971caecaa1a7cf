-- Splits normalized lines into cells. Empty cells beyond the header's width are padding, not an error.
-- One row per line.
with split as (
    select
        *,
        string_split(replace(raw, chr(30), chr(10)), chr(31)) as cells
    from lines
)

select
    file_index,
    line,
    cells,
    replace(replace(raw, chr(31), $delimiter), chr(30), chr(10)) as raw,
    case
        when ascii(raw) not between 33 and 126 and regexp_full_match(raw, '[\s\x1e\x1f\xa0]*') then 'blank'
        when len(cells) between $named_width and $width then null
        when len(cells) = 1 and contains(raw, '"') then 'unclosed quote'
        when len(cells) < $named_width or trim(array_to_string(cells[$width + 1:], '')) != ''
            then 'wrong number of fields'
    end as parse_error
from split
