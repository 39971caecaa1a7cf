-- A page of the reviews of $item_key or of $user_key, with weights and flags. One row per user and item.
-- An item may have a million reviews, so a table is joined to all of them only if $sort or $flag needs it.
with selected as not materialized (
    select * from reviews
    where
        ($item_key::int is null or item_key = $item_key)
        and ($user_key::int is null or user_key = $user_key)
        and ($rating::double is null or rating = $rating)
),

suspects as (
    select user_key from account_risk
    where is_suspect
),

in_incidents as not materialized (
    select * from selected semi join incident_reviews using (user_key, item_key)
),

matches as not materialized (
    select * from selected
    where $flag::varchar is null
    union all
    select * from in_incidents
    where $flag = 'incident'
    union all
    select * from selected semi join suspects using (user_key)
    where $flag = 'suspect'
    union all
    select * from selected
    anti join incident_reviews using (user_key, item_key)
    anti join suspects using (user_key)
    where $flag = 'none'
),

sort_values as not materialized (
    select
        *,
        case when $sort = 'rating' then rating else epoch_us(reviewed_at) end as sort_value
    from matches
    where $sort in ('rating', 'reviewed_at')
    union all
    select
        matches.*,
        coalesce(review_weights.weight, account_weights.weight, 1) as sort_value
    from matches
    left join review_weights using (user_key, item_key)
    left join account_weights using (user_key)
    where $sort = 'weight'
    union all
    select
        matches.*,
        account_risk.risk as sort_value
    from matches
    left join account_risk using (user_key)
    where $sort = 'risk'
    union all
    select
        matches.*,
        row_number() over (order by users.user_id) as sort_value
    from matches
    inner join users using (user_key)
    where $sort = 'user_id'
),

page as materialized (
    select * from sort_values
    order by $sign * sort_value asc nulls last, user_key asc, item_key asc
    limit $row_limit offset $row_offset
),

page_risks as (
    select * from account_risk semi join page using (user_key)
)

select
    page.*,
    users.user_id,
    items.item_id,
    items.title,
    item_calibration.score as item_score,
    incident_reviews.incident_id,
    coalesce(review_weights.weight, account_weights.weight, 1) as weight,
    page_risks.risk,
    coalesce(page_risks.is_suspect, false) as is_suspect,
    case verdicts.is_fraud when true then 'fraud' when false then 'genuine' end as review_verdict,
    case account_verdicts.is_fraud when true then 'fraud' when false then 'genuine' end as account_verdict,
    (select count(*) from matches) as total
from page
inner join users using (user_key)
inner join items using (item_key)
inner join item_calibration using (item_key)
left join incident_reviews using (user_key, item_key)
left join review_weights using (user_key, item_key)
left join account_weights using (user_key)
left join page_risks using (user_key)
left join verdicts using (user_key, item_key)
left join verdicts as account_verdicts
    on page.user_key = account_verdicts.user_key and account_verdicts.item_key is null
order by $sign * page.sort_value asc nulls last, page.user_key asc, page.item_key asc
