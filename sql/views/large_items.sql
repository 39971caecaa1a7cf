-- The items with at least $min_reviews reviews. One row per item.
select item_key from items
where n_reviewers >= $min_reviews
