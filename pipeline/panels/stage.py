"""The stages that build the groups, select the named panels, recommend reviewers and run the evaluation."""

from dataclasses import asdict, replace
from functools import cache

from pipeline.common.errors import UsageError
from pipeline.common.logging import log
from pipeline.common.spreadsheets import SPREADSHEET_ENCODING
from pipeline.panels.buckets import find_unused_edges
from pipeline.panels.choose import choose_panel
from pipeline.panels.evaluation.evaluate import InsufficientHoldoutError, run_evaluation
from pipeline.panels.profiles.derived import create_groups, load_population
from pipeline.panels.profiles.file import read_profiles
from pipeline.panels.recommendations import recommend_reviewers
from pipeline.panels.serialization import EVALUATION, format_csv, format_json, write_evaluation
from pipeline.stages.context import StageContext

SUMMARY_FIELDS = ("members", "value", "upper_bound", "total_weight")


def bucket_profiles(context: StageContext) -> None:
    groups = create_groups(context.engine, context.settings.reviews.scale, context.settings.panels.edges)
    for key in find_unused_edges(context.settings.panels.edges, groups):
        log.warning("  The edges for %r apply to no property.", key)
    context.export_table("panels/panel_groups")
    context.write_metadata(
        "profiles", {"properties": len({group.property for group in groups}), "groups": len(groups)}
    )


def select_named_panels(context: StageContext) -> None:
    """A panel that is infeasible on this date is reported with the reason, and does not fail the run."""
    get_derived_population = cache(lambda: load_population(context.engine))
    directory = context.directory / "panels"
    directory.mkdir(exist_ok=True)
    metadata = {}
    for name, named in context.settings.panels.all_named.items():
        population = (
            read_profiles(
                context.workspace.root / named.profiles, named.edges, context.workspace.read_erased_ids()
            )
            if named.profiles
            else get_derived_population()
        )
        try:
            panel = choose_panel(population, named.request)
        except UsageError as error:
            log.warning("  panel %s was not selected: %s", name, error)
            outcome: dict[str, object] = {"problem": str(error)}
        else:
            (directory / f"{name}.json").write_text(format_json(panel), encoding="utf-8")
            (directory / f"{name}.csv").write_text(
                format_csv(panel), encoding=SPREADSHEET_ENCODING, newline=""
            )
            outcome = {"problem": None} | {key: getattr(panel, key) for key in SUMMARY_FIELDS}
        metadata[name] = {"description": named.description} | outcome
    context.write_metadata("panels", metadata)


def suggest_reviewers(context: StageContext) -> None:
    items = context.engine.read_table("narrow_items", ["item_key", "item_id", "title", "ediv"]).to_pylist()
    results = recommend_reviewers(context.engine, [item.pop("item_key") for item in items], count=3)
    context.write_metadata(
        "whom_to_ask",
        [item | {"ask": list(map(asdict, result))} for item, result in zip(items, results, strict=True)],
    )


def evaluate_panels(context: StageContext) -> None:
    metadata: dict[str, object] = {"asked": bool(context.settings.panels.evaluation), "problem": None}
    if settings := context.settings.panels.evaluation:
        try:
            scratch = replace(context, directory=context.directory / ".history")
            evaluation = run_evaluation(scratch, context.engine, settings)
        except InsufficientHoldoutError as error:
            metadata["problem"] = str(error)
        else:
            write_evaluation(evaluation, context.directory / "evaluation")
            metadata |= EVALUATION.dump_python(evaluation, exclude={"trials"})
            metadata["items"] = len(evaluation.trials)
    context.write_metadata("panel_evaluation", metadata)
