-- The rejected rows, without the text and the ids of those that an erased reviewer may have written.
with checked as (
    select
        *,
        list_has_any(
            list_transform(user_ids, lambda user_id: sha256($key || sha256(user_id))), $digests::varchar[]
        ) as is_erased
    from stored
)

select
    * exclude (is_erased) replace (
        if(is_erased, null, raw) as raw,
        if(is_erased, [], user_ids) as user_ids
    )
from checked
