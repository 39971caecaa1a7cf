-- The share of categories that contain $separator, with an example. One row.
-- With $is_first_split, the share is null if some row already has several categories.
select
    case
        when not $is_first_split or count(*) = count(distinct position)
            then avg(contains(path[1], $separator)::int)
    end as share,
    min(path[1]) filter (where contains(path[1], $separator)) as example
from incoming
where path is not null
