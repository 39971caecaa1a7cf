-- The candidates that are not in `duplicates`. One row per version.
select * from candidates anti join duplicates using (review_no)
order by user_key
