"""Panels on real workspaces, through the command: what they cover, and how they do on later reviews.

Give it workspace directories. Each is copied, not changed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pipeline.panels.serialization import EVALUATION, PANEL
from pipeline.views.panel_messages import (
    CORRECTION_HEADINGS,
    SCORE_HEADINGS,
    describe_evaluation,
    list_correction_rows,
    list_score_rows,
    summarize_panel,
)


def print_markdown_table(headings: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in ([heading.removeprefix(">") for heading in headings], ["---"] * len(headings), *rows):
        print("|", " | ".join(cells), "|", flush=True)


def run_command(workspace: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "pipeline", *arguments, "--workspace", str(workspace)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stderr)
    return process.stdout


def measure_workspace(directory: Path, item_limits: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch, "workspace")
        shutil.copytree(directory, workspace, ignore=shutil.ignore_patterns("warehouse", "reports", ".*"))
        workspace.chmod(0o700)
        run_command(workspace, "run")
        panel = PANEL.validate_json(run_command(workspace, "panel", "--json"))
        print(f"## {directory.name}: {len(panel.groups):,} groups\n", *summarize_panel(panel), sep="\n")
        for limit in sorted(item_limits):
            evaluation = EVALUATION.validate_json(
                run_command(workspace, "evaluate", "--json", f"--items={limit}")
            )
            print(f"\n{describe_evaluation(evaluation)}")
            print_markdown_table(SCORE_HEADINGS, list_score_rows(evaluation))
            print_markdown_table(CORRECTION_HEADINGS, list_correction_rows(evaluation))
            if len(evaluation.trials) < limit:
                break
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", type=Path, nargs="+")
    parser.add_argument("--items", type=int, nargs="+", default=[50, 100, 300], help="how many to withhold")
    options = parser.parse_args()
    for directory in options.workspaces:
        measure_workspace(directory, options.items)


if __name__ == "__main__":
    main()
