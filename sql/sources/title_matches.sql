-- Compares `reference_titles` with `catalogue_titles`, ignoring case, accents, punctuation and articles.
-- `item_id` is the only item with that title and year; a missing year matches any, and an adjacent year is
-- the second choice. `titles_agree` compares the two titles of the same id. One row per reference id.
with titles as (
    select distinct
        true as is_reference,
        id,
        title
    from reference_titles
    union all
    select distinct
        false as is_reference,
        item_id as id,
        title
    from catalogue_titles
),

keys as (
    select
        is_reference,
        id,
        try_cast(regexp_extract(title, '\((\d{4})[^()]*\)\s*$', 1) as int) as year,
        regexp_replace(
            regexp_replace(
                trim(regexp_replace(
                    replace(lower(strip_accents(title)), '&', 'and'), '\s+\([^()]*\)', '', 'g'
                )),
                '^(the|an?|les?|la|el|il|der|die|das) |, (the|an?|les?|la|el|il|der|die|das)$', '', 'g'
            ),
            '[^\pL\pN]', '', 'g'
        ) as title_key
    from titles
    where title is not null
),

reference_keys as (
    select * from keys
    where is_reference and title_key != ''
),

catalogue_keys as (
    select * from keys
    where not is_reference and title_key != ''
),

candidates as (
    select
        reference_keys.id,
        catalogue_keys.id as item_id,
        coalesce(abs(reference_keys.year - catalogue_keys.year), 1) as year_distance
    from reference_keys
    inner join catalogue_keys using (title_key)
    where year_distance <= 1
    qualify year_distance = min(year_distance) over (partition by reference_keys.id)
),

-- A remake in the reference must not also match the catalogue's item of an adjacent or unknown year.
matches as (
    select distinct
        id,
        item_id
    from candidates
    qualify
        count(distinct item_id) over (partition by id) = 1
        and (year_distance = 0 or count(distinct id) over (partition by item_id) = 1)
),

comparisons as (
    select
        id,
        bool_or(
            jaro_winkler_similarity(reference_keys.title_key, catalogue_keys.title_key) > 0.85
            or contains(reference_keys.title_key, catalogue_keys.title_key)
            or contains(catalogue_keys.title_key, reference_keys.title_key)
        ) as titles_agree
    from reference_keys
    inner join catalogue_keys using (id)
    group by id
)

select
    id,
    item_id,
    titles_agree
from matches
full join comparisons using (id)
