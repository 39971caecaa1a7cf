-- Format 1 discounted whole accounts only, by their trust. One row per user whose trust is below 1.
select
    user_key,
    trust as weight,
    trust
from stored_reviewer_calibration
where trust < 1
