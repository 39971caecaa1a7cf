"""Airflow's own command line, made safe for SQLite. Every process of `crowdcred airflow` starts here."""

import sqlite3

from sqlalchemy import Connection, Engine, event


def lock_before_savepoint(connection: Connection, _name: str | None) -> None:
    """Wait for SQLite's write lock before reading, not after.

    Airflow creates a backfill's runs in savepoints that read and then write. If the scheduler
    writes in between, SQLite fails at once with "database is locked", whatever its timeout.
    """
    driver = connection.connection.driver_connection
    if isinstance(driver, sqlite3.Connection) and not driver.in_transaction:
        connection.exec_driver_sql("begin immediate")


def run_airflow_command() -> None:
    from airflow.__main__ import main as airflow

    event.listen(Engine, "savepoint", lock_before_savepoint)
    airflow()


if __name__ == "__main__":
    run_airflow_command()
