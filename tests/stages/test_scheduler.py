import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.stages.definition import Stage, find_ancestors
from pipeline.stages.scheduler import run_in_parallel


def define_stages(parents):
    """Stage k reads `source`, which precedes all of them, and the outputs of the stages in parents[k]."""
    return [
        Stage(str(index), "unused", "", inputs=" ".join(["source", *map(str, names)]), outputs=str(index))
        for index, names in enumerate(parents)
    ]


@given(st.lists(st.sets(st.integers(0, 7)), max_size=8), st.integers(1, 4))
def test_each_stage_runs_once_after_its_ancestors(edges, slot_count):
    stages = define_stages([{parent for parent in names if parent < k} for k, names in enumerate(edges)])
    ancestors = find_ancestors([Stage("source", "unused", "", inputs="", outputs="source"), *stages])
    ended = ["source"]

    def run_stage(stage):
        assert ancestors[stage.name] <= set(ended)
        ended.append(stage.name)

    run_in_parallel(stages, run_stage, slot_count, lambda _: 0)
    assert sorted(ended) == sorted(ancestors)


def test_independent_stages_overlap():
    barrier, arrivals = threading.Barrier(2), []
    run_in_parallel(
        define_stages([(), ()]), lambda _: arrivals.append(barrier.wait(timeout=60)), 2, lambda _: 0.5
    )
    assert sorted(arrivals) == [0, 1]


@given(st.lists(st.sampled_from([0.2, 0.5, 0.7, 1.5]), max_size=8))
def test_running_stages_fit_in_memory_unless_one_runs_alone(shares):
    running, observed = set(), []

    def run_stage(stage):
        running.add(stage.name)
        time.sleep(0.001)
        observed.append([shares[int(name)] for name in running.copy()])
        running.remove(stage.name)

    run_in_parallel(define_stages([()] * len(shares)), run_stage, 3, lambda name: shares[int(name)])
    assert len(observed) == len(shares)
    assert all(len(group) == 1 or sum(group) <= 1 for group in observed)


def test_error_is_raised_after_the_running_stages_and_starts_no_dependent_one():
    has_failed, ended = threading.Event(), []

    def run_stage(stage):
        if stage.name == "0":
            has_failed.set()
            raise ValueError("stage 0")
        has_failed.wait()
        ended.append(stage.name)

    with pytest.raises(ValueError, match="stage 0"):
        run_in_parallel(define_stages([(), (), (0,)]), run_stage, 2, lambda _: 0)
    assert ended == ["1"]
