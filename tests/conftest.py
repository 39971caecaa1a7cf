import logging
import os
import shutil
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pipeline.cli.app import main
from pipeline.common.logging import log

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.servers", "tests.support.web_fixtures"]

EXAMPLE = Path(__file__).parent / "example"


def pytest_collection_modifyitems(items):
    """Start the files with slow services first, so that no worker ends long after the others."""
    slow_files = {item.path for item in items if {"airflow", "spark", "kill"} & set(item.keywords)}
    items.sort(key=lambda item: item.path not in slow_files)


@dataclass
class CommandResult:
    status: int
    out: str
    err: str
    error: BaseException | None  # the expected error that ended the command


@pytest.fixture
def example(tmp_path):
    """A writable copy of the 15-row workspace."""
    return Path(shutil.copytree(EXAMPLE, tmp_path / "example"))


@pytest.fixture
def released_workspace(tmp_path):
    """A synthetic workspace written by crowdcred 0.1.0: see publications/build_released_workspace.py."""
    with tarfile.open(Path(__file__).parent / "publications/released_workspace.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path / "workspace"


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `crowdcred` in this process. An error that would show a traceback fails the test."""

    def run_command(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["crowdcred", *map(str, arguments)])
        try:
            with pytest.raises(SystemExit) as raised:
                main()
        finally:
            log.handlers.clear()
            log.setLevel(logging.NOTSET)
            log.propagate = True
        error = raised.value.__context__ if raised.value.code else None
        return CommandResult(raised.value.code or 0, *capsys.readouterr(), error)

    return run_command
