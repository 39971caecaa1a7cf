-- Each reviewer's parameters, in rating points. Bias, scale and noise have similar estimation errors,
-- so the variance of the bias is added three times. One row per user, in key order.
select
    cast(bias as float) as bias,
    cast(scale * $spread as float) as slope,
    cast(noise * noise + 3 * bias_error * bias_error as float) as variance
from reviewer_calibration
