-- The date range of the reviews. One row.
select
    min(reviewed_at) as first_date,
    max(reviewed_at) as last_date
from incoming
