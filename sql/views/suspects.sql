-- A page of the suspect accounts without a verdict. `score_effect` is the distance of their ratings from
-- each item's score, divided by the item's review count and summed. One row per user.
with pending as (
    select
        unnest($pending_ids::varchar[]) as user_id,
        unnest($pending_verdicts::varchar[]) as verdict
),

pending_incidents as (
    select
        unnest($incident_ids::varchar[]) as incident_id,
        coalesce(unnest($incident_verdicts::varchar[]), 'open') as status
),

statuses as (
    select distinct
        incident_id,
        coalesce(pending_incidents.status, incidents.status) as status,
        incidents.status as published_status
    from incidents
    left join pending_incidents using (incident_id)
),

-- A verdict on all of its incidents settles an account, unless a run cleared them and still suspects it.
settled as (
    select incident_reviews.user_key
    from incident_reviews
    inner join statuses using (incident_id)
    where statuses.status != 'genuine' or statuses.published_status != 'genuine'
    group by incident_reviews.user_key
    having bool_and(statuses.status != 'open')
),

candidates as (
    select user_key from account_risk
    anti join settled using (user_key)
    where account_risk.is_suspect
),

undecided as (
    select
        users.user_key,
        users.user_id
    from users
    semi join candidates using (user_key)
    left join verdicts on users.user_key = verdicts.user_key and verdicts.item_key is null
    left join pending on users.user_id = pending.user_id
    where case when pending.user_id is null then verdicts.is_fraud is null else pending.verdict is null end
),

effects as (
    select
        reviews.user_key,
        count(*) as n_reviews,
        sum(abs(reviews.rating - item_calibration.score) / items.n_reviewers) as score_effect
    from reviews
    semi join candidates using (user_key)
    inner join items using (item_key)
    inner join item_calibration using (item_key)
    group by reviews.user_key
),

page as (
    select
        *,
        count(*) over () as total
    from undecided
    inner join effects using (user_key)
    order by round(effects.score_effect, 7) desc, undecided.user_id asc
    limit $row_limit offset $row_offset
)

select
    page.*,
    account_risk.risk,
    suspect_reasons.reasons,
    (
        select min(incident_reviews.incident_id) from incident_reviews
        where incident_reviews.user_key = page.user_key
    ) as incident_id
from page
inner join account_risk using (user_key)
inner join suspect_reasons using (user_key)
order by round(page.score_effect, 7) desc, page.user_id asc
