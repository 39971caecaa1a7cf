-- The valid reviews of one split, with their positions in the whole file. One row per valid line.
select * replace (cast($file_no as integer) as file_no, $row_offset + position as position) from incoming
