-- How many titles can be compared by id, how many of them agree, and how many match by title. One row.
select
    count(titles_agree) as n_compared,
    count(*) filter (where titles_agree) as n_agreeing,
    count(item_id) as n_title_matches
from title_matches
