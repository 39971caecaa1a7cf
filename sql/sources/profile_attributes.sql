-- The type and the cardinality of each user attribute. One row per attribute.
select
    attribute,
    bool_and(try_cast(value as double) is not null) as is_numeric,
    count(distinct value) as n_distinct_values,
    count(*) as n_values
from incoming
where attribute is not null
group by attribute
order by attribute
