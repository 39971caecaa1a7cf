-- Staged rows that change nothing, with the version that each repeats, if any. One row per such row.
-- Within a file the last line of a key counts, and is compared with the key's preceding version.
with staged_lines as (
    select
        *,
        lead(review_no) over lines as next_no,
        lead(rating) over lines as next_rating
    from candidates semi join conflicting_pairs using (user_key, item_key)
    window lines as (partition by user_key, item_key, reviewed_at, review_no // $span order by review_no)
),

last_lines as (
    select * from staged_lines
    where next_no is null
),

versions as (
    select
        user_key,
        item_key,
        reviewed_at,
        review_no,
        rating,
        deleted_at,
        text_hash,
        false as is_staged
    from stored_reviews semi join conflicting_pairs using (user_key, item_key)
    union all
    select
        user_key,
        item_key,
        reviewed_at,
        review_no,
        rating,
        deleted_at,
        text_hash,
        true as is_staged
    from last_lines anti join unchanged_rows using (review_no)
),

compared as (
    select
        *,
        is_staged and coalesce(
            case
                when rating is null and deleted_at = $deletion_time
                    then lag(deleted_at) over history is not null
                when rating is null then deleted_at = lag(deleted_at) over history
                else
                    rating = lag(rating) over history
                    and deleted_at is not distinct from lag(deleted_at) over history
                    and (
                        text_hash is null
                        or text_hash = lag(text_hash) over history
                        or max(text_hash) over history = 0
                    )
            end,
            false
        ) as is_duplicate
    from versions
    window history as (partition by user_key, item_key, reviewed_at order by review_no)
),

originals as (
    select
        review_no,
        deleted_at,
        is_duplicate,
        max(case when not is_duplicate then review_no end)
            over (partition by user_key, item_key, reviewed_at order by review_no) as original_no
    from compared
)

select
    review_no,
    original_no,
    case when deleted_at is null then 'duplicate' else 'deleted' end as outcome
from originals
where is_duplicate
union all
select
    review_no,
    unchanged_rows.original_no,
    case when last_lines.deleted_at is null then 'duplicate' else 'deleted' end as outcome
from last_lines
inner join unchanged_rows using (review_no)
union all
select
    review_no,
    null as original_no,
    case
        when deleted_at is not null then 'deleted'
        when rating = next_rating then 'duplicate'
        else 'superseded'
    end as outcome
from staged_lines
where next_no is not null
