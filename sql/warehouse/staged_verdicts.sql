-- The incoming verdicts, without the quote that `verdict export` puts before a formula character.
-- The id is the user_id, and for one review also the item_id. One row per line.
select
    cast($first_load_id + file_no as bigint) as load_id,
    cast(position as bigint) as position,
    cast(null as bigint) as replaced_by,
    concat_ws(
        chr(31), regexp_replace(user_id, '^''([=+@-])', '\1'), regexp_replace(item_id, '^''([=+@-])', '\1')
    ) as id,
    verdict = 'fraud' as is_fraud,
    cast(decided_at as timestamp) as decided_at,
    false as is_from_incident
from incoming
