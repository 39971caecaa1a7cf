"""Deletes Airflow's logs and history after `airflow.history_days`. The launcher runs it once a day."""

import datetime as dt
import os
import shutil
from contextlib import suppress
from pathlib import Path

from pipeline.orchestration.deployments import Deployment

HISTORY_TABLES = ["dag_run", "task_instance", "asset_event", "job", "log"]
MAX_COMPONENT_LOG_BYTES = 10**7


def prune_history() -> None:
    """Airflow keeps the last scheduled run, from which it computes the next one."""
    import pendulum
    from airflow.utils.db_cleanup import run_cleanup

    cutoff = pendulum.now("UTC").subtract(days=Deployment().open_workspace().settings.airflow.history_days)
    prune_logs(Path(os.environ["AIRFLOW_HOME"]) / "logs", cutoff)
    run_cleanup(clean_before_timestamp=cutoff, table_names=HISTORY_TABLES, confirm=False, skip_archive=True)


def prune_logs(log_directory: Path, cutoff: dt.datetime) -> None:
    """Delete the task logs last written before `cutoff`, and rotate the components' logs."""
    for directory, _, names in log_directory.walk(top_down=False):
        if directory == log_directory:
            continue
        expired_files = [directory / name for name in names if _is_expired(directory / name, cutoff)]
        for file in expired_files:
            file.unlink()
        # A new empty directory may be about to receive a task's log.
        if expired_files or _is_expired(directory, cutoff):
            with suppress(OSError):
                os.removedirs(directory)
    for file in log_directory.glob("*.log"):
        if file.stat().st_size > MAX_COMPONENT_LOG_BYTES:
            shutil.copyfile(file, file.with_suffix(".log.1"))  # the component keeps the file open
            os.truncate(file, 0)


def _is_expired(path: Path, cutoff: dt.datetime) -> bool:
    return path.exists(follow_symlinks=False) and path.lstat().st_mtime < cutoff.timestamp()


if __name__ == "__main__":
    prune_history()
