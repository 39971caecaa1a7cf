-- Whether any accepted review states a text, even a blank one. One row.
select count(text_hash) > 0 as has_text from accepted_reviews
