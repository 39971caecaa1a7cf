-- Marks the rows that the `deleted` column or the filter removes. One row per record.
-- A deletion time that is neither ISO nor an epoch still deletes the row, with a null `deleted_at`.
with flags as (
    select
        *,
        lower(trim(deleted)) as deletion_text,
        try_cast(deleted as double) as deletion_epoch
    from fields
)

select
    *,
    $has_filter and not list_bool_and(list_transform(
        list_zip(filter_values, $accepted_values::varchar[][]),
        lambda pair: list_contains(pair[2], coalesce(lower(trim(pair[1])), ''))
    )) as is_filtered,
    deletion_text is not null and not list_contains($false_values::varchar[], deletion_text) as is_marked,
    is_filtered or is_marked as is_deleted,
    is_marked and not list_contains($true_values::varchar[], deletion_text)
    and not regexp_matches(deletion_text, '\d') as has_unreadable_deletion,
    case
        when deletion_epoch between 1e8 and 1e10 then make_timestamp((deletion_epoch * 1e6)::bigint)
        when deletion_epoch between 1e11 and 1e13 then make_timestamp((deletion_epoch * 1e3)::bigint)
        when regexp_matches(deletion_text, '^(19|2[01])\d\d-')
            then try_cast(trim(deleted) as timestamptz)::timestamp
    end as deleted_at
from flags
