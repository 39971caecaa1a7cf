-- A page of an incident's accounts, each with its history before its first flagged review. One row per user.
with members as (
    select
        user_key,
        min(reviewed_at) as flagged_at,
        count(*) as n_flagged,
        avg(rating) as flagged_rating
    from incident_reviews
    where incident_id = $incident_id
    group by user_key
),

histories as (
    select
        members.*,
        count(*) as n_reviews,
        min(reviews.reviewed_at) as first_review_at,
        case
            when members.flagged_at is not null
                then count(*) filter (where reviews.reviewed_at < members.flagged_at)
        end as n_earlier_reviews,
        (epoch(members.flagged_at) - epoch(min(reviews.reviewed_at))) / 86400 as age_days
    from reviews
    inner join members using (user_key)
    group by members.user_key, members.flagged_at, members.n_flagged, members.flagged_rating
)

select
    histories.*,
    users.user_id,
    account_risk.risk,
    account_risk.is_suspect,
    case verdicts.is_fraud when true then 'fraud' when false then 'genuine' end as verdict,
    avg((histories.n_earlier_reviews = 0)::int) over () as new_share,
    median(histories.age_days) over () as median_age_days,
    median(histories.n_earlier_reviews) over () as median_earlier_reviews,
    median(account_risk.risk) over () as median_risk,
    count(*) over () as total
from histories
inner join users using (user_key)
inner join account_risk using (user_key)
left join verdicts on histories.user_key = verdicts.user_key and verdicts.item_key is null
order by
    $sign * case $sort
        when 'flagged_at' then epoch(histories.flagged_at)
        when 'flagged_rating' then histories.flagged_rating
        when 'age_days' then histories.age_days
        when 'n_earlier_reviews' then histories.n_earlier_reviews
        when 'n_reviews' then histories.n_reviews
        when 'risk' then round(account_risk.risk, 7)
    end asc nulls last,
    users.user_id asc
limit $row_limit offset $row_offset
