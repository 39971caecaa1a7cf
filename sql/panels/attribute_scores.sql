-- The users file as properties: a column of numbers is scaled to [0, 1], and each of the most frequent
-- values of any other column is a true/false property. One row per user and property.
with attribute_values as (
    select
        user_key,
        attribute,
        value,
        try_cast(value as double) as number
    from user_attributes
    where value is not null
),

numeric_columns as (
    select
        attribute,
        min(number) as min_value,
        max(number) as max_value
    from attribute_values
    group by attribute
    having bool_and(coalesce(abs(number) < 1e300, false))
),

common_values as (
    select
        attribute,
        value
    from attribute_values
    anti join numeric_columns using (attribute)
    group by attribute, value
    qualify row_number() over (partition by attribute order by count(*) desc, value asc) <= $max_values
),

scores as (
    select
        user_key,
        attribute,
        attribute as name,
        cast(null as varchar) as value,
        min_value,
        max_value,
        coalesce(avg((number - min_value) / nullif(max_value - min_value, 0)), 1) as score
    from attribute_values
    inner join numeric_columns using (attribute)
    group by user_key, attribute, min_value, max_value
    union all
    select
        user_key,
        attribute,
        attribute || ' ' || value as name,
        value,
        0 as min_value,
        1 as max_value,
        1 as score
    from attribute_values
    semi join common_values using (attribute, value)
)

select
    user_key,
    name,
    attribute,
    value,
    min_value,
    max_value,
    score,
    dense_rank() over (order by name, attribute) - 1 as property_key
from scores
