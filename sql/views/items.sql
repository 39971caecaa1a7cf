-- A page of the items that pass the filters. With $is_search, only those of $match_keys, ordered by
-- $match_ranks first. One row per item.
with search_matches as (
    select
        unnest(string_split($match_keys, ' ')::int[]) as item_key,
        unnest(string_split($match_ranks, ' ')::int[]) as match_rank
),

pending as (
    select
        unnest($pending_ids::varchar[]) as incident_id,
        coalesce(unnest($pending_verdicts::varchar[]), 'open') as status
),

flags as (
    select
        incidents.item_key,
        count(*) as n_incidents,
        count(*) filter (where coalesce(pending.status, incidents.status) = 'open') as n_open_incidents,
        sum(abs(incidents.score_effect)) as incident_effect
    from incidents
    left join pending using (incident_id)
    group by incidents.item_key
),

matches as (
    select
        items.item_key,
        items.item_id,
        items.title,
        items.n_reviewers,
        items.mean_rating,
        item_calibration.score,
        item_calibration.score_low,
        item_calibration.score_high,
        (item_calibration.score_high - item_calibration.score_low) / 2 as score_margin,
        group_scores.ediv,
        group_scores.vdiv,
        group_scores.abs_error,
        coalesce(flags.n_incidents, 0) as n_incidents,
        coalesce(flags.n_open_incidents, 0) as n_open_incidents,
        flags.incident_effect,
        item_trends.trend_since,
        search_matches.match_rank
    from items
    inner join item_calibration using (item_key)
    inner join group_scores using (item_key)
    left join flags using (item_key)
    left join item_trends using (item_key)
    left join search_matches using (item_key)
    where
        items.n_reviewers >= $min_reviews
        and (not $is_search or search_matches.match_rank is not null)
        and ($category_key::int is null or items.item_key in (
            select item_labels.item_key from item_labels inner join label_lineage using (label)
            where label_lineage.category_key = $category_key
        ))
        and case $flag
            when 'open' then flags.n_open_incidents > 0
            when 'incident' then flags.n_incidents > 0
            when 'trend' then item_trends.trend_since is not null
            when 'none' then flags.n_incidents is null
            else true
        end
),

page as (
    select * from matches
    order by
        match_rank asc,
        $sign * round(case $sort
            when 'n_reviewers' then n_reviewers
            when 'mean_rating' then mean_rating
            when 'score' then score
            when 'score_low' then score_low
            when 'score_margin' then score_margin
            when 'incident_effect' then incident_effect
            when 'ediv' then ediv
            when 'vdiv' then vdiv
            when 'abs_error' then abs_error
        end, 7) asc nulls last,
        case when $sort = 'title' and $sign > 0 then lower(coalesce(title, item_id)) end asc,
        case when $sort = 'title' and $sign < 0 then lower(coalesce(title, item_id)) end desc,
        item_id asc
    limit $row_limit offset $row_offset
),

numbered as materialized (
    select
        *,
        row_number() over () as row_index
    from page
)

select
    numbered.*,
    (
        select coalesce(list(main_categories.category order by main_categories.category), [])
        from item_categories
        inner join main_categories using (category_key)
        where item_categories.item_key = numbered.item_key
    ) as categories,
    (select count(*) from matches) as total
from numbered
order by numbered.row_index
