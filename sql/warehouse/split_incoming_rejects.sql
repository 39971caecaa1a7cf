-- The rejected rows of one split, with their line numbers in the whole file. One row per line.
select * replace (cast($file_no as integer) as file_no, $row_offset + line as line) from incoming_rejects
