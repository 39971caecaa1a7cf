-- The reviewers with fresh reviews whose credibility moved most. One row per user.
with active as (
    select
        users.user_id,
        reviewer_scores.n_reviews,
        coalesce(reviewer_scores.credibility, 0) as credibility
    from reviewer_scores
    inner join users using (user_key)
    semi join fresh_reviews using (user_key)
)

select
    active.user_id,
    active.n_reviews - coalesce(earlier_reviewers.n_reviews, 0) as new_reviews,
    coalesce(earlier_reviewers.credibility, 0) as was,
    active.credibility as now
from active
left join earlier_reviewers using (user_id)
order by
    round(abs(active.credibility - coalesce(earlier_reviewers.credibility, 0)), 9) desc, active.user_id asc
limit 5
