-- A stored table without the versions in `changed_reviews`.
select * from stored anti join changed_reviews using (review_no)
