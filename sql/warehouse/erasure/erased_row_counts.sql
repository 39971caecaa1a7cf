-- How many incoming rows are by erased reviewers. One row per load that has any.
select
    $first_load_id + file_no as load_id,
    count(*) as n_rows
from incoming
where sha256($key || sha256(user_id)) in (select digest from erased)
group by file_no
