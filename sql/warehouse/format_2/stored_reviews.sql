-- The reviews of format 1, which had no deletions, with the hash of their text. One row per version.
select
    stored.*,
    cast(null as timestamp) as deleted_at,
    cast('0x' || substr(md5(stored_texts.text), 1, 15) as bigint) as text_hash
from stored
left join stored_texts using (review_no)
order by stored.user_key
