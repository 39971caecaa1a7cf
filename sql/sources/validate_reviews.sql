-- Typed reviews, with the rejection reason of each invalid row. One row per record.
with trimmed as (
    select
        * exclude (user_id, item_id),
        -- Most ids are ASCII without spaces, which is much faster to test than to trim.
        if(length(user_id) = strlen(user_id) and not contains(user_id, ' '), user_id, trim(user_id))
            as user_id,
        if(length(item_id) = strlen(item_id) and not contains(item_id, ' '), item_id, trim(item_id))
            as item_id
    from dated
),

anonymous as (
    select
        *,
        $has_placeholders and list_contains($placeholders::varchar[], coalesce(user_id, '')) as is_anonymous
    from trimmed
),

checked as (
    select
        *,
        case
            when parse_error is not null then parse_error
            when -- the typical row skips the other checks
                not $has_missing and $highest < 1000 and strlen(user_id) > 0 and strlen(item_id) > 0
                and not starts_with(user_id, '#') and not starts_with(item_id, '#')
                and number between $lowest and $highest and stated_maximum is null
                and event_time is not null and not is_deleted
                then null
            when not is_anonymous and regexp_full_match(coalesce(user_id, ''), $invalid_id_pattern)
                then if(is_deleted, 'unrated', 'missing user id')
            when regexp_full_match(coalesce(item_id, ''), $invalid_id_pattern)
                then if(is_deleted, 'unrated', 'missing item id')
            when has_unreadable_deletion then 'unreadable deleted flag'
            when
                not is_deleted and $has_missing and (
                    list_contains($missing::varchar[], coalesce(trim(number_text), ''))
                    or list_contains($missing_numbers::double[], number)
                )
                then 'unrated'
            when not is_deleted and (number is null or isnan(number))
                then case when trim(number_text) != '' then 'unreadable rating' else 'missing rating' end
            when not is_deleted and stated_maximum != $highest
                then format('rating out of {:g}', stated_maximum)
            when not is_deleted and number not between $lowest and $highest then 'rating off the scale'
            when not is_deleted and $highest >= 1000 and regexp_matches(number_text, ',\d{3} *$')
                then 'unreadable rating'
            when event_time is null and not list_contains($missing_dates::varchar[], lower(trim(date_text)))
                then 'unreadable date'
        end as rejection_reason
    from anonymous
)

select
    file_index,
    line,
    raw,
    case when parse_error is null then user_id end as user_id,
    item_id,
    case when not is_deleted or number between $lowest and $highest then number end as rating,
    event_time,
    case
        when text is null then if($has_text, '', null)
        when -- the typical text needs no change
            ascii(text) between 33 and 126 and ascii(text[-1]) between 33 and 126
            and not contains(text, chr(13))
            then text
        -- Equal to trim, which decodes the whole text and takes eight times as long.
        else regexp_replace(ltrim(replace(text, chr(13) || chr(10), chr(10))), '\p{Zs}+$', '')
    end as text,
    is_deleted,
    deleted_at,
    is_filtered,
    is_anonymous,
    case when is_anonymous then nullif(trim(review_id), '') end as review_id,
    rejection_reason,
    case
        when rejection_reason = 'unreadable date' then date_text
        when contains(rejection_reason, 'rating') then coalesce(number_text, '')
        when rejection_reason = 'missing user id' then user_id
    end as rejected_value
from checked
