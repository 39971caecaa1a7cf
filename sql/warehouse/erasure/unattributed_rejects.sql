-- The rejected lines whose user_id the reader did not parse. One row per load and text.
select distinct
    load_id,
    raw
from candidate_rejects
where user_ids is null and raw is not null
