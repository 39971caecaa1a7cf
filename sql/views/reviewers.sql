-- The columns that the list of reviewers shows, filters and sorts by. One row per user, in the order of ids.
select
    user_key,
    users.user_id,
    reviewer_scores.n_reviews,
    reviewer_scores.credibility,
    reviewer_scores.diversity,
    reviewer_scores.rss,
    reviewer_calibration.bias,
    reviewer_calibration.noise,
    reviewer_calibration.expected_rss,
    account_risk.risk,
    coalesce(account_risk.is_suspect, false) as is_suspect,
    coalesce(account_risk.independence < 1, false) as is_dependent,
    user_key in (select incident_reviews.user_key from incident_reviews) as is_in_incident,
    user_key in (
        select verdicts.user_key from verdicts
        where verdicts.item_key is null and verdicts.is_fraud
    ) as is_fraud,
    user_key in (
        select verdicts.user_key from verdicts
        where verdicts.item_key is null and not verdicts.is_fraud
    ) as is_genuine
from users
inner join reviewer_scores using (user_key)
inner join reviewer_calibration using (user_key)
left join account_risk using (user_key)
order by users.user_id
