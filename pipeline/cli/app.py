"""The list of commands, and how an expected error ends one."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable

import typer

from pipeline.cli import (
    airflow,
    alerts,
    compare,
    erasure,
    explain,
    init,
    panel,
    queue,
    runs,
    serve,
    status,
    sync,
    tokens,
    verdicts,
    warehouse,
)
from pipeline.cli.terminal import escape_control_characters
from pipeline.common.errors import CrowdcredError
from pipeline.common.logging import log

app = typer.Typer(
    help="Which reviewers and which average ratings can be trusted, and whom to ask next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "init": init.init,
    "run": runs.publish_report,
    "nightly": runs.run_nightly,
    "score": runs.write_scores,
    "backfill": runs.run_backfill,
    "unpublish": runs.unpublish_dates,
    "sync": sync.sync_sinks,
    "status": status.show_status,
    "queue": queue.show_queue,
    "top": queue.show_top_items,
    "panel": panel.select_panel,
    "compare": compare.compare_workspaces,
    "estimate": panel.estimate_crowd_rating,
    "evaluate": panel.evaluate_panels,
    "serve": serve.start_server,
    "airflow": airflow.run_airflow,
    "load": warehouse.load_files,
    "unload": warehouse.unload_files,
    "verify": warehouse.verify_workspace,
    "forget": erasure.forget_reviewers,
}
for name, command in COMMANDS.items():
    app.command(name)(command)
app.add_typer(explain.app, name="explain")
app.add_typer(verdicts.app, name="verdict")
app.add_typer(tokens.app, name="token")
app.add_typer(alerts.app, name="alerts")


def main() -> None:
    # The engine runs a thread per core; more inside each would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator clears huge pages for small batches, and keeps them.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # spares a look at every installed package
    # Once glibc has freed a block this large, it reuses a batch's arrays and does not map each one anew.
    bytes(2**25 - 2**16)
    # Most objects come from imports and live to the end. Walking them took a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if os.environ.get("CROWDCRED_TIMINGS") else logging.INFO)
    log.propagate = False
    try:
        app(prog_name="crowdcred")
    except (CrowdcredError, OSError) as error:
        print(escape_control_characters(f"Error: {error}"), file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
