-- Users with their non-blank attributes, as [attribute, value] pairs. A code gets its preset's label, or in
-- a categorical column a "#", so that it is not treated as a quantity. One row per record.
with attribute_pairs as (
    select
        *,
        list_filter(
            list_transform(
                list_zip($attribute_names::varchar[], attributes),
                lambda pair: [pair[1], nfc_normalize(trim(pair[2]))]
            ),
            lambda pair: not is_deleted and pair[2] != ''
            and not list_contains($missing_labels::varchar[], pair[2])
        ) as raw_pairs
    from dated
)

select
    file_index,
    line,
    raw,
    case when parse_error is null then trim(user_id) end as user_id,
    list_transform(raw_pairs, lambda pair: [pair[1], coalesce(
        ($code_labels::varchar[])[list_position($codes::varchar[], pair[1] || '=' || pair[2])],
        if(list_contains($categorical::varchar[], pair[1]), regexp_replace(pair[2], '^[\d-]', '#\0'), pair[2])
    )]) as pairs,
    case
        when parse_error is not null then parse_error
        when regexp_full_match(coalesce(trim(user_id), ''), $invalid_id_pattern) then 'missing user id'
        when [trim(user_id)] = $header::varchar[] then 'repeated header'
        when has_unreadable_deletion then 'unreadable deleted flag'
    end as rejection_reason,
    null::varchar as rejected_value
from attribute_pairs
