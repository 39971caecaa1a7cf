-- Typed reference scores. A row without a score is valid, counts as unrated, and removes an earlier score.
-- One row per record.
with titled as (
    select
        * exclude (title),
        trim(number_text) as score_text,
        case
            when regexp_matches(title, '\(\d{4}\)\s*$') or not regexp_matches(coalesce(year, ''), '\d{4}')
                then nullif(trim(title), '')
            else nullif(trim(title), '') || ' (' || regexp_extract(year, '\d{4}') || ')'
        end as title
    from dated
),

keyed as (
    select
        * exclude (item_id),
        if($matches_titles, 'title:' || title, trim(item_id)) as item_id
    from titled
),

checked as (
    select
        *,
        case
            when parse_error is not null then parse_error
            when regexp_full_match(coalesce(item_id, ''), $invalid_id_pattern)
                then if($matches_titles, 'missing title', 'missing item id')
            when has_unreadable_deletion then 'unreadable deleted flag'
            when
                is_deleted or coalesce(score_text, '') = ''
                or list_contains($missing_labels::varchar[], score_text)
                or list_contains($missing_numbers::double[], number)
                then 'unrated'
            when number is null or isnan(number) then 'unreadable score'
            when stated_maximum != $highest then format('score out of {:g}', stated_maximum)
            when number not between $lowest and $highest then 'score off the scale'
            when $highest >= 1000 and regexp_matches(score_text, ',\d{3}$') then 'unreadable score'
        end as rejection_reason
    from keyed
)

select
    file_index,
    line,
    raw,
    item_id,
    title,
    case when rejection_reason is null then number end as score,
    rejection_reason = 'unrated' as is_blank,
    rejection_reason,
    case when contains(rejection_reason, 'score') then score_text end as rejected_value
from checked
