"""Runs one Airflow component. It stops when its standard input closes, as it does if the launcher dies."""

import atexit
import gc
import os
import signal
import sys
import threading

from pipeline.orchestration.launcher.entry import run_airflow_command


def stop_with_launcher() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # Garbage collection takes a third of the API server's startup, and most of every shutdown.
    if sys.argv[1] == "api-server":
        gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    threading.Thread(target=stop_with_launcher, daemon=True).start()
    run_airflow_command()
