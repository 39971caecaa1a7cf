-- A page of incidents, each with the item whose score it affects most, or with $item_key.
-- `change` compares it with the previous publication. One row per incident.
with pending as (
    select
        unnest($pending_ids::varchar[]) as incident_id,
        coalesce(unnest($pending_verdicts::varchar[]), 'open') as status
),

previous as (
    select
        unnest($previous_ids::varchar[]) as incident_id,
        unnest($previous_counts::bigint[]) as n_accounts
),

totals as (
    select
        incidents.incident_id,
        list(items.item_id order by items.item_id) as item_ids
    from incidents
    inner join items using (item_key)
    group by incidents.incident_id
),

main_items as (
    select
        incidents.*,
        items.item_id,
        items.title
    from incidents
    inner join items using (item_key)
    where
        ($incident_id::varchar is null or incidents.incident_id = $incident_id)
        and ($item_key::int is null or incidents.item_key = $item_key)
        and ($user_key::int is null or incidents.incident_id in (
            select incident_reviews.incident_id from incident_reviews
            where incident_reviews.user_key = $user_key
        ))
        and ($category_key::int is null or incidents.item_key in (
            select item_labels.item_key from item_labels inner join label_lineage using (label)
            where label_lineage.category_key = $category_key
        ))
    qualify
        row_number() over (
            partition by incidents.incident_id
            order by round(abs(incidents.score_effect), 7) desc, items.item_id asc
        ) = 1
),

matches as (
    select
        main_items.* replace (coalesce(pending.status, main_items.status) as status),
        totals.item_ids,
        previous.n_accounts as previous_n_accounts,
        case
            when previous.n_accounts is null then 'new'
            when previous.n_accounts < main_items.n_accounts then 'growing'
        end as change
    from main_items
    inner join totals using (incident_id)
    left join pending using (incident_id)
    left join previous using (incident_id)
    where
        $status in ('all', coalesce(pending.status, main_items.status))
        and main_items.n_accounts >= $min_accounts
)

select
    *,
    count(*) over () as total
from matches
order by
    $sign * case
        when $sort != 'priority' or status != 'open' then 0
        when change is null then 1
        else 2
    end asc,
    $sign * case $sort
        when 'n_accounts' then n_accounts
        when 'start_time' then epoch(start_time)
        else round(abs(score_effect), 7)
    end asc nulls last,
    incident_id asc
limit $row_limit offset $row_offset
