"""Starts one Spark session per process, or fails within a timeout with the cause."""

import os
import shutil
import socket
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import SparkSession

from pipeline.common.errors import RunError, UsageError
from pipeline.config.settings import EngineSettings
from pipeline.engine.partitions import ROW_GROUP_SIZE

CONNECT_SECONDS = 5
FIRST_TASK_SECONDS = 120
LOOPBACK = ("127.0.0.1", "localhost")

DEFAULTS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.sql.shuffle.partitions": "64",
    # Keyed tables are far larger in memory than on disk, so Spark should broadcast by measured sizes.
    "spark.sql.autoBroadcastJoinThreshold": "1MB",
    "spark.sql.adaptive.autoBroadcastJoinThreshold": "16MB",
    # Workers keep broadcasts and cached batches until the driver collects its garbage.
    "spark.cleaner.periodicGC.interval": "20s",
    # Batch jobs need throughput, and the default collector spends cores on short pauses.
    "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC",
    "spark.executor.defaultJavaOptions": "-XX:+UseParallelGC",
    "spark.buffer.pageSize": "8m",
    "spark.hadoop.parquet.block.row.count.limit": str(ROW_GROUP_SIZE),
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
}
# The results depend on these, so they are not the user's to set.
REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_NTZ",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.variable.substitute": "false",  # ${...} in users' text stays text
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",  # no .crc files to go stale
}
_session_lock = threading.Lock()


def get_spark_session(settings: EngineSettings) -> SparkSession:
    with _session_lock:
        with suppress(PySparkRuntimeError):  # there is none yet
            return SparkSession.active()
        return _start_session(settings)


def _start_session(settings: EngineSettings) -> SparkSession:
    java = Path(home, "bin", "java") if (home := os.environ.get("JAVA_HOME")) else "java"
    if not shutil.which(java):
        raise UsageError("Spark needs Java 17 or newer, and there is none. Install it, or correct JAVA_HOME.")
    hosts = _find_reachable_masters(settings.master)

    options: dict[str, Any] = DEFAULTS | {"spark.driver.memory": f"{max(512, settings.memory // 2**21)}m"}
    if settings.master.startswith("local") or (hosts and set(hosts) <= set(LOOPBACK)):
        options |= {"spark.driver.host": LOOPBACK[0], "spark.driver.bindAddress": LOOPBACK[0]}
        os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK[0])
    os.environ.setdefault(
        "PYSPARK_PYTHON", str(settings.settings.get("spark.pyspark.python", sys.executable))
    )
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # we exchange Arrow only
    builder = SparkSession.Builder().master(settings.master).appName("crowdcred")
    try:
        session = builder.config(map=options | settings.settings | REQUIRED).getOrCreate()
        _wait_for_worker(session, settings.master)
    except (Py4JError, PySparkException) as error:
        raise RunError(f"Spark did not start on {settings.master}: {extract_error_cause(error)}") from error
    return session


def extract_error_cause(error: Exception) -> str:
    """Return the innermost error line of a Java or Python traceback."""
    lines = [line.strip() for line in str(error).splitlines()]
    causes = [line for line in lines if "Error: " in line or "Exception: " in line]
    return (causes[-1] if causes else lines[0])[:500]


def _find_reachable_masters(master: str) -> list[str]:
    """Spark itself would try a standalone master for a minute, and then fail with a trace."""
    if not master.startswith("spark://"):
        return []
    hosts = []
    for address in master.removeprefix("spark://").split(","):
        try:
            url = urlsplit(f"//{address}")
            socket.create_connection((url.hostname, url.port or 7077), CONNECT_SECONDS).close()
            hosts.append(url.hostname or "")
        except OSError, ValueError:
            continue
    if not hosts:
        raise RunError(
            f"The Spark master {master} is unreachable. Start it, or correct `master` under [engine]."
        )
    return hosts


def _wait_for_worker(session: SparkSession, master: str) -> None:
    """Without a timeout, a cluster with no free worker would block the job indefinitely."""
    context = session.sparkContext
    timer = threading.Timer(FIRST_TASK_SECONDS, context.cancelAllJobs)
    timer.start()
    try:
        context.parallelize([0], 1).map(_check_worker).collect()
    except Py4JError as error:
        timed_out = timer.finished.is_set() or "cancelled" in str(error)
        session.stop()
        if not timed_out:
            raise
        raise RunError(
            f"No worker of {master} took a task in {FIRST_TASK_SECONDS} s. Check that it has workers with "
            "free cores and as much memory as spark.executor.memory."
        ) from None
    finally:
        timer.cancel()


def _check_worker(_: int) -> None:
    """Unpickling this fails on a worker that lacks crowdcred."""
