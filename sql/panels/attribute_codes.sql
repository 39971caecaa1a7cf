-- A number for each value of the users file's column $attribute. One row per user who has a value.
with user_values as (
    select
        user_key,
        min(value) as value
    from user_attributes
    where attribute = $attribute and value is not null
    group by user_key
)

select
    user_key,
    dense_rank() over (order by value) - 1 as code
from user_values
