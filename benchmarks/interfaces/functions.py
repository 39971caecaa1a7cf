"""The functions of `pipeline.api`."""

import tomllib
from functools import partial
from pathlib import Path

from benchmarks.interfaces import Calls
from benchmarks.interfaces.subjects import Subjects
from pipeline import api
from pipeline.config.workspace import Workspace

PROPERTIES = ("tables", "findings", "conclusions", "scoreboard", "loads", "rejects")


def list_functions(workspace: Path, subjects: Subjects) -> Calls:
    scale = Workspace.open(workspace).settings.reviews.scale
    with api.open_analysis(workspace) as analysis:
        calls = {
            "open_analysis": lambda: api.open_analysis(workspace).close(),
            "published_tables": partial(api.published_tables, workspace),
            **{name: partial(getattr, analysis, name) for name in PROPERTIES},
            "explain_reviewer": partial(analysis.explain_reviewer, subjects.user_ids[0]),
            "explain_item": partial(analysis.explain_item, subjects.item_id),
            "explain_group": partial(analysis.explain_group, subjects.user_ids),
            "select_panel": analysis.select_panel,
            "estimate_rating": partial(analysis.estimate_rating, dict.fromkeys(subjects.user_ids, scale[1])),
            "evaluate_panels": analysis.evaluate_panels,
            "plot": partial(analysis.plot, analysis.figure_names[0]),
        }
        yield from ((f"Python {name}", call) for name, call in calls.items())
    sections = tomllib.loads((workspace / "crowdcred.toml").read_text())
    options = {name: sections[name] for name in ("reviews", "items") if name in sections}
    files = [workspace / section.pop("path") for section in options.values()]
    for function in (api.score, api.analyze):
        yield f"Python {function.__name__}", partial(function, *files, scale=scale, settings=options)
