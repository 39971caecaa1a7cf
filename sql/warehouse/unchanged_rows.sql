-- Staged rows that equal the version that their own file last contained. One row per such row.
-- In a reload, a key that the new settings change in any file is resolved again from all its rows.
with last_contained as (
    select * from contained_versions
    qualify
        row_number() over (
            partition by group_id, user_key, item_key, reviewed_at order by load_id desc, review_no desc
        ) = 1
),

last_lines as (
    select * from candidates semi join last_contained using (user_key, item_key)
    qualify
        row_number() over (
            partition by user_key, item_key, reviewed_at, review_no // $span order by review_no desc
        ) = 1
),

compared as (
    select
        staged.*,
        earlier.review_no as original_no,
        coalesce(
            case
                when staged.rating is null and staged.deleted_at = $deletion_time
                    then earlier.deleted_at is not null
                when staged.rating is null then staged.deleted_at = earlier.deleted_at
                else
                    staged.rating = earlier.rating
                    and staged.deleted_at is not distinct from earlier.deleted_at
                    and (staged.text_hash is null or staged.text_hash = coalesce(earlier.text_hash, 0))
            end,
            false
        ) as is_unchanged
    from last_lines as staged
    left join last_contained as earlier
        on
            staged.user_key = earlier.user_key
            and staged.item_key = earlier.item_key
            and staged.reviewed_at is not distinct from earlier.reviewed_at
            and staged.review_no // $span = earlier.group_id
)

select
    review_no,
    original_no
from compared
qualify
    is_unchanged
    and (not $is_reload or bool_and(is_unchanged) over (partition by user_key, item_key, reviewed_at))
