import datetime as dt
from collections import defaultdict

import pytest

from pipeline.config.workspace import Workspace
from pipeline.engine.catalog import Catalog
from pipeline.engine.queries import find_identifiers
from pipeline.stages.context import StageContext
from pipeline.stages.definition import Stage, find_ancestors, find_upstream
from pipeline.workflows.graph import STAGES, UPSTREAM
from pipeline.workflows.run import run_stages


def define_stage(name, inputs, outputs):
    return Stage(name, "unused", "", inputs=inputs, outputs=outputs)


def test_edges_follow_from_tables_without_redundancy():
    stages = [define_stage("a", "", "x"), define_stage("b", "x", "y"), define_stage("c", "x y", "")]
    assert find_upstream(stages) == {"a": [], "b": ["a"], "c": ["b"]}


def test_an_input_needs_an_earlier_producer():
    with pytest.raises(ValueError, match="'y'"):
        find_upstream([define_stage("a", "y", "x"), define_stage("b", "x", "y")])


def test_only_the_last_stage_has_no_downstream():
    assert set(UPSTREAM).difference(*UPSTREAM.values()) == {"publish"}


def test_each_stage_reads_only_what_its_ancestors_wrote(example, monkeypatch):
    """Airflow may run tasks in any order that the edges allow."""
    context = StageContext(Workspace.open(example), dt.date(2024, 2, 1), example / "run")
    reads, writers = defaultdict(set), {}
    get_connection, read_metadata = Catalog._get_connection, StageContext.read_metadata

    def record_query(catalog, sql):
        if catalog.directory.parent == context.directory and sql != " ".join(catalog.files):
            reads[stage.name].update(find_identifiers(sql))
        return get_connection(catalog, sql)

    def record_metadata(self, name):
        reads[stage.name].add(f"{name}.json")
        return read_metadata(self, name)

    monkeypatch.setattr(Catalog, "_get_connection", record_query)
    monkeypatch.setattr(StageContext, "read_metadata", record_metadata)
    for stage in STAGES[:-1]:
        run_stages(context, [stage])
        for path in [*context.directory.glob("keyed/*"), *context.directory.glob("facts/*")]:
            writers.setdefault(path.name, stage.name)
        producers = {writers[name] for name in reads[stage.name] & writers.keys()}
        assert producers <= {stage.name, *find_ancestors(STAGES)[stage.name]}, stage.name
    assert "reviewer_scores" in reads["experiments"]
