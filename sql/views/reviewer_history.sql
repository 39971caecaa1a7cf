-- One reviewer in the published tables of several dates. One row per date that has them.
with scores as (
    select
        file_index as date_index,
        n_reviews,
        credibility,
        diversity,
        rss
    from read_parquet($scores, hive_partitioning = false)
    where user_id = $id
),

calibrated as (
    select
        file_index as date_index,
        bias,
        noise
    from read_parquet($calibrated, hive_partitioning = false)
    where user_id = $id
)

select * from scores inner join calibrated using (date_index)
order by date_index
