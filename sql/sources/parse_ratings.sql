-- Parses a rating or score: a word of `rating_values`, a number, "4.0 out of 5 stars", "4/5", "80%", stars,
-- or true and false on a scale that ends at 1. One row per record.
with plain as (
    select
        *,
        coalesce(
            case
                when $has_rating_words then list_extract(
                    $rating_numbers::double[],
                    list_position($rating_words::varchar[], lower(trim(number_text)))
                )
            end,
            try_cast(number_text as double),
            try_cast(replace(trim(number_text), ',', '.') as double)
        ) as plain_number
    from flagged
),

phrases as (
    select
        *,
        case
            when plain_number is null
                then regexp_replace(
                    replace(translate(
                        regexp_replace(lower(number_text), '[\s\pZ\x{fe0f}]', '', 'g'),
                        ',．／０１２３４５６７８９', '../0123456789'
                    ), '%', '/100'),
                    '^(\d+)つ星のうち(.*)', '\2/\1'
                )
        end as phrase
    from plain
),

fractions as (
    select
        *,
        case
            when phrase is not null
                then regexp_extract(
                    phrase,
                    '^(?:rated|rating)?:?(\d+(?:\.\d+)?)(?:stars?)?'
                    || '(?:(?:/|outof|of|von|sur|de|su|van)(\d+(?:\.\d+)?))?'
                    || '(?:stars?|starrating|sternen?|étoiles?|estrell?as?|stelle'
                    || '|sterren|bubbles?|points?|[★⭐星])?$',
                    ['value', 'maximum']
                )
        end as fraction
    from phrases
)

select
    * exclude (plain_number, phrase, fraction),
    case
        when phrase is null then plain_number
        when regexp_full_match(phrase, '([★⭐]+½?|½)☆*')
            then length(regexp_replace(phrase, '[½☆]', '', 'g')) + 0.5 * contains(phrase, '½')::int
        when $highest = 1 and phrase in ('true', 'false') then if(phrase = 'true', 1, $lowest)
        else try_cast(fraction['value'] as double)
    end::double as number,
    case when phrase is not null then try_cast(fraction['maximum'] as double) end as stated_maximum
from fractions
