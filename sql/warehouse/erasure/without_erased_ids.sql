-- A lookup table without the rows of erased reviewers. The id of a review starts with its user_id.
select * from stored
where sha256($key || sha256(split_part(id, chr(31), 1))) not in (select unnest($digests::varchar[]))
