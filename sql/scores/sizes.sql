-- The counts that decide how much memory a date needs. One row.
select
    (select count(*) from reviews) as reviews,
    count(*) as reviewers,
    sum(strlen(user_id)) as id_bytes,
    (select count(*) from expertise_scores) as expertise_rows,
    (select count(*) from user_attributes) as attribute_rows
from users
