-- The accounts that fraud detection suspects, or discounts as not independent. One row per user.
select user_key
from account_risk
where is_suspect or independence < 1
