-- A stored table without the rows of $user_keys.
select * from stored
where not list_contains($user_keys, user_key)
