-- The versions to delete: those that no remaining load contains, except the derived versions of loads
-- other than $derived_load_ids. One row per version.
select * from absent_versions
where review_no % $span < $derived_position or list_contains($derived_load_ids, review_no // $span)
