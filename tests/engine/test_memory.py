import datetime as dt
from dataclasses import replace

import pytest

from pipeline.common.errors import InsufficientMemoryError
from pipeline.config.settings import EngineSettings
from pipeline.config.workspace import Workspace
from pipeline.engine import memory
from pipeline.engine.local import LocalEngine
from pipeline.engine.memory import DatasetSizes, get_max_thread_count
from pipeline.stages.context import StageContext
from pipeline.workflows.backfill import plan_backfill
from pipeline.workflows.worker_pool import BackfillWorkerPool
from tests.support.workspaces import generate_random_data, make_workspace

MILLION = 10**6
TYPICAL_SIZES = DatasetSizes(11 * MILLION, 3 * MILLION // 2, 12 * MILLION, 12 * MILLION, 0)


def test_data_that_cannot_fit_is_refused_with_the_value_to_set(cli, example, monkeypatch):
    monkeypatch.setattr(DatasetSizes, "peak_bytes", property(lambda sizes: sizes.reviews * 10**9))
    result = cli("run", "--workspace", example)
    assert (result.status, result.error.value) == (2, "17GB")


@pytest.mark.parametrize("count", ["reviews", "reviewers", "id_bytes", "expertise_rows", "attribute_rows"])
def test_each_count_can_outgrow_the_setting(count):
    settings = EngineSettings(memory="1GB")
    assert get_max_thread_count(settings, TYPICAL_SIZES) == 2
    with pytest.raises(InsufficientMemoryError):
        get_max_thread_count(settings, replace(TYPICAL_SIZES, **{count: 200 * MILLION}))


def test_a_hundred_million_reviews_fit_the_default_with_fewer_threads():
    sizes = DatasetSizes(100 * MILLION, 14 * MILLION, 125 * MILLION, 106 * MILLION, 0)
    assert 2 <= get_max_thread_count(EngineSettings(), sizes) < memory.get_thread_limit(EngineSettings())


@pytest.mark.parametrize(
    ("setting", "requested", "threads"), [("1GB", 64, 2), ("4GB", 64, 12), ("4GB", 1, 1)]
)
def test_threads_are_limited_to_what_the_memory_can_feed(tmp_path, setting, requested, threads):
    with LocalEngine(tmp_path, EngineSettings(memory=setting, threads=requested)) as engine:
        assert engine.connection.sql("select current_setting('threads')").fetchall() == [(threads,)]


def test_a_backfill_goes_on_in_one_process_when_a_share_is_too_small(tmp_path):
    workspace = Workspace.open(
        make_workspace(tmp_path, *generate_random_data(1), extra="[engine]\nthreads = 2\n")
    )
    dates = plan_backfill(workspace, [dt.date(2024, 1, 5), dt.date(2024, 1, 6)])
    runs = [StageContext(workspace, date, tmp_path / str(date)) for date in dates]
    with BackfillWorkerPool(workspace, date_count=6) as pool:
        assert pool.dates_per_batch > 1
        pool._worker_workspace = workspace.override_engine(memory=640 * MILLION)
        assert list(pool.prepare_dates(runs)) == [True, True]
        assert pool._executor is None
    assert all((run.directory / "tables" / "calibrated_items.parquet").exists() for run in runs)


def test_the_budget_follows_a_lower_system_limit(tmp_path, monkeypatch):
    """DuckDB reads a Slurm limit where it reads a cgroup's, and a test can set only the former."""
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1500")
    with LocalEngine(tmp_path, EngineSettings(threads=64)) as engine:
        assert engine.settings.memory == pytest.approx(1.5e9, rel=0.05)
        assert engine.threads == 3


@pytest.mark.parametrize(("scale", "expected_count"), [(0, 3), (3, 3), (6, 2), (7, 1)])
def test_stages_overlap_only_while_they_fit_beside_the_largest_arrays(scale, expected_count):
    sizes = DatasetSizes(*(scale * count for count in vars(TYPICAL_SIZES).values()))
    assert memory.get_max_stage_count(EngineSettings(), sizes) == expected_count
