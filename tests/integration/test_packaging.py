"""The wheel is whole, and works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).parents[2]
PLACES = {"pipeline": "pipeline", "sql": "pipeline/sql", "dags": "pipeline/dags"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since a build leaves files in its source."""
    copy = tmp_path_factory.mktemp("source")
    for directory in PLACES:
        shutil.copytree(
            ROOT / directory, copy / directory, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    return copy


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True)
    (wheel,) = (source / "dist").glob("*.whl")
    site = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


def run_installed(installed, workspace, *arguments):
    """-S leaves out the editable install, so that the checkout cannot fill a gap."""
    path = os.pathsep.join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    command = [sys.executable, "-S", "-m", "pipeline", *arguments]
    environment = os.environ | {"PYTHONPATH": path}
    return subprocess.run(command, cwd=workspace, env=environment, stdout=subprocess.PIPE, check=True).stdout


def list_files(directory):
    return {file.relative_to(directory) for file in directory.rglob("*.*") if "__pycache__" not in file.parts}


def test_the_wheel_holds_every_file(source, installed):
    expected = {
        place / file for directory, place in PLACES.items() for file in list_files(source / directory)
    }
    assert {"pipeline" / file for file in list_files(installed / "pipeline")} == expected
    assert "pipeline.orchestration.timetable" in next(installed.glob("*/entry_points.txt")).read_text()


def test_run_works_from_the_wheel(installed, example):
    report = run_installed(installed, example, "run", "--as-of", "2024-01-15")
    assert "<h1" in Path(report.decode().strip()).read_text()


def test_airflow_finds_the_dags_in_the_wheel(installed, example):
    example = example.rename(example.with_name("café #1"))
    dags = json.loads(run_installed(installed, example, "airflow", "--", "dags", "list", "--output", "json"))
    assert {dag["dag_id"]: dag["fileloc"] for dag in dags} == {
        f"crowdcred_{name}": str(installed / "pipeline" / "dags" / f"{name}.py")
        for name in ("nightly", "backfill")
    }
