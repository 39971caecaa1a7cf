"""Runs the SQL and the batch functions over tables kept as Parquet."""
