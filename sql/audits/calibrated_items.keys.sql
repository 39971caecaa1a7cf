-- Items without exactly one calibrated row.
select item_id from items
full join published_calibrated_items using (item_id)
group by item_id
having count(*) != 1 or count(item_key) != count(score)
