-- The categories of $labels, with all their ancestors. One row per label and category.
select
    label,
    category_key
from label_lineage
where label in (select unnest($labels))
