"""Migrates Airflow's database, and registers the pool and the DAGs. One process imports Airflow for all."""

import sys

from pipeline.orchestration.deployments import Deployment

COMMANDS = (
    ["db", "migrate"],
    ["pools", "set", Deployment().pool, "1", "One crowdcred task at a time"],
    ["dags", "reserialize"],
)


def prepare_database() -> None:
    from airflow import settings
    from airflow.cli.cli_parser import get_parser
    from sqlalchemy.exc import OperationalError

    try:
        settings.get_engine().connect().close()
    except OperationalError as error:
        cause = str(error.orig).partition("\n")[0]
        sys.exit(f"Cannot open Airflow's database ({cause}). Check `database` under [airflow].")
    for command in COMMANDS:
        arguments = get_parser().parse_args(command)
        arguments.func(arguments)


if __name__ == "__main__":
    from pipeline.orchestration.launcher.cleanup import prune_history

    prepare_database()
    prune_history()
