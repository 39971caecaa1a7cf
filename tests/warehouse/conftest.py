import pytest

from pipeline.config.workspace import Workspace
from pipeline.warehouse.load import load_sources
from tests.warehouse.inspection import read_ratings


@pytest.fixture
def load(tmp_path):
    """A function that loads tmp_path, and returns (path, read, accepted, duplicate) of each new load."""

    def load_workspace(**options):
        loads = load_sources(Workspace.open(tmp_path), **options)
        return [
            (load.path.removeprefix("incoming/"), load.read, load.accepted, load.duplicate) for load in loads
        ]

    return load_workspace


@pytest.fixture
def ratings(tmp_path, load):
    """A function that loads tmp_path, and returns the rating of each item. Each item has one reviewer."""

    def load_and_read_ratings():
        load()
        return read_ratings(tmp_path)

    return load_and_read_ratings
