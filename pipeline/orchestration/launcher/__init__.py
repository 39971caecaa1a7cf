"""Starts and supervises a local Airflow for one workspace: `crowdcred airflow`."""
