-- One reviewer's calibration. One row.
select
    bias,
    bias_error,
    scale,
    noise,
    trust,
    expected_rss
from reviewer_calibration
where user_key = $user_key
