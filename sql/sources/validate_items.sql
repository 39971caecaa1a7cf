-- Items with their categories as paths of normalized labels. A flat category is a path of one label.
-- One row per record.
with listed as (
    select
        *,
        case
            when regexp_full_match(categories, '''[^'']+''(, ''[^'']+'')*') -- as RecBole writes a list
                then try_cast('[' || categories || ']' as varchar[])
            when not starts_with(ltrim(categories), '[') then null
            when json_valid(categories) then try_cast(categories::json as varchar[])
            when regexp_matches(categories, '^ *\[u?[''"].*\] *$') -- as pandas writes a list
                then try_cast(trim(categories) as varchar[])
        end as list,
        case
            when regexp_matches(categories, '^ *\[\s*\[') and json_valid(categories)
                then try_cast(categories::json as varchar[][])
        end as lists
    from dated
),

split as (
    select
        *,
        case
            when list is not null then list
            when $has_unsplit then regexp_extract_all(categories, $category_pattern, 1)
            else string_split(categories, $separator)
        end as names
    from listed
),

nested as (
    select
        *,
        case
            when lists is not null then lists
            when list is not null and $list_is_path then [list]
            when names is null then []
            when $path_separator = '' then list_transform(names, lambda name: [name])
            else list_transform(names, lambda name: string_split(name, $path_separator))
        end as raw_paths
    from split
),

-- Amazon appends feature bullets to some paths. The title is prepended, to be normalized like a label.
filtered as (
    select
        *,
        [[title]] || case
            when $max_category_length::int is null then raw_paths
            else list_transform(raw_paths, lambda path: list_filter(
                path,
                lambda label: length(label) <= $max_category_length::int
                and not coalesce(
                    label != path[1]
                    and list_contains(try_cast(try_cast(non_categories as json) as varchar[]), label),
                    false
                )
            ))
        end as raw_labels
    from nested
),

-- Removes tags, including one that is cut off, and then decodes each character reference once.
unescaped as (
    select
        *,
        case
            when not $has_html then raw_labels
            else list_transform(raw_labels, lambda path: list_transform(path, lambda label: case
                when not regexp_matches(label, '[&<]') then label
                else array_to_string(list_transform(
                    regexp_extract_all(
                        regexp_replace(
                            label,
                            '(?i)</?(?:a|b|br|div|em|font|i|img|li|p|span|strong|sup|u)'
                            || '(?:/?>|\s[^>]*(?:>|$))',
                            ' ', 'g'
                        ),
                        '&#?\w+;|&|[^&]+'
                    ),
                    lambda token: coalesce(
                        try(chr(nullif(coalesce(
                            ($entity_code_points::int[])[list_position($entities::varchar[], token)],
                            try_cast('0' || nullif(regexp_extract(token, '^&#(\w+);$', 1), '') as int)
                        ), 0))),
                        token
                    )
                ), '')
            end))
        end as plain
    from filtered
),

normalized as (
    select
        *,
        list_transform(plain, lambda path: list_filter(
            list_transform(
                path, lambda label: nfc_normalize(trim(regexp_replace(label, '[\s\xa0\x1f]+', ' ', 'g')))
            ),
            lambda label: not is_deleted and label != ''
            and not list_contains($missing_labels::varchar[], label)
        )) as labels
    from unescaped
)

select
    file_index,
    line,
    raw,
    trim(item_id) as item_id,
    labels[1][1] as title,
    list_filter(labels[2:], lambda path: len(path) > 0) as paths,
    case
        when parse_error is not null then parse_error
        when regexp_full_match(coalesce(trim(item_id), ''), $invalid_id_pattern) then 'missing item id'
        when [trim(item_id), trim(categories)] = $header::varchar[] then 'repeated header'
        when has_unreadable_deletion then 'unreadable deleted flag'
    end as rejection_reason,
    null::varchar as rejected_value
from normalized
