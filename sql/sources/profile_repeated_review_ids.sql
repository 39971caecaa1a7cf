-- An anonymous reviewer with different reviews, which shows that `review_id` is not unique. At most one row.
select user_id
from incoming
where starts_with(user_id, 'anonymous:')
group by user_id, file_no
having count(distinct hash(rating, reviewed_at, text)) > 1
order by user_id
limit 1
