"""The Airflow adapter: what the DAGs in dags/ call, a plugin, and the launcher of a local Airflow."""
