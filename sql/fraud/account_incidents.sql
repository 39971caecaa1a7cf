-- Each incident member's largest incident, and its reviews in all incidents. One row per user.
with review_counts as (
    select
        user_key,
        count(*) as n_reviews
    from incident_reviews
    where is_discounted
    group by user_key
)

select
    user_key,
    incident_members.kind,
    incident_members.n_accounts,
    incident_members.n_items,
    review_counts.n_reviews
from incident_members
inner join review_counts using (user_key)
qualify row_number() over (
    partition by user_key order by incident_members.n_accounts desc, incident_members.incident_id asc
) = 1
