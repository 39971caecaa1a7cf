-- Loads whose rows do not add up: read = accepted + duplicate + rejected + unrated + erased.
select * from loads
where n_read != n_accepted + n_other
