-- The edges of a load's taxonomy. A parent's alias is replaced by its category name.
-- One row per valid line and parent; a root category has a null parent.
with links as (
    select
        file_no,
        (file_no::bigint << 40) + row_no as position,
        category,
        unnest(case when len(parents) > 0 then parents else [null] end) as parent
    from incoming_rows
),

aliases as (
    select
        alias,
        min(category) as category
    from incoming_rows
    group by alias
)

select
    links.file_no,
    links.position,
    links.category,
    coalesce(aliases.category, links.parent) as parent
from links
left join aliases on links.parent = aliases.alias
