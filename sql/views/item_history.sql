-- One item in the published tables of several dates. One row per date that has it.
with scores as (
    select
        file_index as date_index,
        n_reviewers,
        mean_rating,
        ediv,
        vdiv,
        abs_error
    from read_parquet($scores, hive_partitioning = false)
    where item_id = $id
),

calibrated as (
    select
        file_index as date_index,
        score
    from read_parquet($calibrated, hive_partitioning = false)
    where item_id = $id
)

select * from scores inner join calibrated using (date_index)
order by date_index
