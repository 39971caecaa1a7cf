-- The staged rows, which replace a whole table.
select * from staged
