"""Builds released_workspace.tar.xz, a synthetic workspace written by crowdcred 0.1.0 (commit 1af6965).

Usage: python -m tests.publications.build_released_workspace RELEASED_COMMAND
The archive records the stored formats of that release, so never rebuild it with a later one.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support.workspaces import generate_random_data, make_workspace, write_csv, write_reviews

ARCHIVE = Path(__file__).with_name("released_workspace.tar.xz")
# warehouse.duckdb stores the absolute paths of its segments, so the workspace is built under a generic one.
ROOT = Path("/tmp/workspace")
SETTINGS = """\
[users]
path = "users.csv"
[panels.named.everyone]
size = 4
[panels.evaluation]
size = 3
items = 5
"""
RECORDED_COMMANDS = [
    "status",
    "explain reviewer u1",
    "explain reviewer u1 --as-of 2024-01-08",
    "explain item i1",
    "explain group u0 u1 u2",
]


def build_archive(executable):
    def run_command(arguments):
        command = [executable, *arguments.split()]
        return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout

    ROOT.mkdir()
    rows, items, reference = generate_random_data(1, reviews=500, users=40, items=30)
    hierarchy = [("A", ""), ("B", ""), ("C", ""), ("D", ""), ("E", "A"), ("F", "B")]
    make_workspace(ROOT, rows[:300], items, reference, hierarchy, SETTINGS)
    users = [(f"u{index}", ("Lyon", "Osaka", "Quito")[index % 3]) for index in range(40)]
    write_csv(ROOT / "users.csv", ("user_id", "city"), users)
    run_command("load")
    extra_rows = [("erased-user", "i1", 5, "2024-01-03"), ("u2", "i3", "invalid", "2024-01-04")]
    write_reviews(ROOT, "second.csv", [*rows[250:], *extra_rows])
    write_reviews(ROOT, "wrong.csv", [("unloaded-user", "i1", 1, "2024-01-02")])
    text_rows = [(*row, f"Synthetic review number {index}.") for index, row in enumerate(rows[:20], 1)]
    text_rows = [(f"writer{index % 4}", *row[1:]) for index, row in enumerate(text_rows)]
    write_csv(ROOT / "incoming/texts.csv", ("user_id", "item_id", "rating", "timestamp", "text"), text_rows)
    run_command("load")
    run_command("unload incoming/wrong.csv")
    run_command("forget erased-user")
    run_command("run --as-of 2024-01-08")
    run_command("run --as-of 2024-01-10")
    run_command("evaluate --size 3 --items 5")

    for source_file in [*ROOT.glob("*.csv"), *ROOT.glob("incoming/*")]:
        source_file.unlink()
    outputs = {command: json.loads(run_command(f"{command} --json")) for command in RECORDED_COMMANDS}
    (ROOT / "released_outputs.json").write_text(json.dumps(outputs))
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(
            ROOT,
            "workspace",
            filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False),
        )
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    build_archive(sys.argv[1])
