-- Categories with their parents: none, one, or a list.
-- One row per record.
with listed as (
    select
        *,
        case
            when starts_with(ltrim(parent), '[') and json_valid(parent)
                then try_cast(parent::json as varchar[])
            else [parent]
        end as raw_parents
    from dated
),

normalized as (
    select
        *,
        list_transform(
            [category] || raw_parents,
            lambda label: nfc_normalize(trim(regexp_replace(label, '[\s\xa0\x1f]+', ' ', 'g')))
        ) as labels
    from listed
)

select
    file_index,
    line,
    raw,
    labels[1] as category,
    trim(alias) as alias,
    list_filter(
        labels[2:], lambda label: label != '' and not list_contains($missing_labels::varchar[], label)
    ) as parents,
    case
        when parse_error is not null then parse_error
        when is_deleted then 'unrated'
        when coalesce(labels[1], '') = '' then 'missing category'
        when labels = $header::varchar[] then 'repeated header'
    end as rejection_reason,
    null::varchar as rejected_value
from normalized
