-- Gives each row of a placeholder reviewer its own user_id, which is the same in every export of that row.
-- The id derives from `review_id`, or else from the row's values and its rank among equal rows of its file.
-- One row per valid line.
select * from incoming_placeholder_rows
where not is_anonymous
union all
select
    * replace (
        'anonymous:' || left(md5(
            case
                when review_id is not null then to_json([item_id, review_id])
                else to_json([
                    item_id, rating::varchar, event_time::varchar, nullif(text, ''),
                    row_number() over (
                        partition by file_no, item_id, rating, event_time, text order by row_no
                    )::varchar
                ])
            end
        ), 16) as user_id
    )
from incoming_placeholder_rows
where is_anonymous
