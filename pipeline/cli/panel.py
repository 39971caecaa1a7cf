"""The commands `panel`, `estimate` and `evaluate`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pipeline.cli.options import AsJson, PublishedDate, WorkspaceOption, open_published, open_workspace
from pipeline.cli.terminal import escape_control_characters, print_json, print_line
from pipeline.common.errors import UsageError

if TYPE_CHECKING:
    import datetime as dt

    from pipeline.config.panels import NamedPanel
    from pipeline.panels.population import Population

Texts = list[str] | None
Size = Annotated[int | None, typer.Option(help="The number of seats. Default: 8.")]
Item = Annotated[str | None, typer.Option("--for", metavar="ITEM", help="The item; it needs no reviews yet.")]
Must = Annotated[Texts, typer.Option(metavar="GROUP", help="Only people in it.")]
MustNot = Annotated[Texts, typer.Option(metavar="GROUP", help="Only people outside it.")]
Name = Annotated[str | None, typer.Option(help="Start from a named panel of crowdcred.toml.")]


def select_panel(
    size: Size = None,
    objective: Annotated[
        Literal["coverage", "representative", "precision", "lottery"] | None,
        typer.Option(
            help="coverage (default): the most groups. representative: tracks the mean rating only, and is "
            "no demographic sample. precision: the best raters for `estimate`. lottery: a fair random draw."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The lottery's seed. Default: 0.")] = None,
    item: Item = None,
    must: Must = None,
    must_not: MustNot = None,
    diversify: Annotated[Texts, typer.Option(metavar="GROUP", help="Cover it first.")] = None,
    tie_break: Annotated[
        Texts, typer.Option(metavar="GROUP", help="Cover it second. Default: the rest.")
    ] = None,
    ignore: Annotated[Texts, typer.Option(metavar="GROUP", help="Give it no weight.")] = None,
    minimums: Annotated[
        Texts, typer.Option("--min", metavar="GROUP=N", help="At least N members, or N%, in it.")
    ] = None,
    maximums: Annotated[
        Texts, typer.Option("--max", metavar="GROUP=N", help="At most N members, or N%, in it.")
    ] = None,
    match: Annotated[
        Texts, typer.Option(metavar="PROPERTY", help="Give each of its groups its share of the population.")
    ] = None,
    one_per: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="At most one member per value of this column of the users file."),
    ] = None,
    seated: Annotated[Texts, typer.Option(metavar="ID", help="Already on the panel.")] = None,
    declined: Annotated[Texts, typer.Option(metavar="ID", help="Never on the panel.")] = None,
    feedback: Annotated[
        Path | None, typer.Option(help="Start from the request in a TOML or JSON file.")
    ] = None,
    name: Name = None,
    profiles: Annotated[
        Path | None, typer.Option(help="Choose from a JSON file; needs no workspace.")
    ] = None,
    edge: Annotated[
        list[float] | None, typer.Option(metavar="X", help="Cut that file's scores here, not by k-means.")
    ] = None,
    exact: Annotated[
        float | None,
        typer.Option(min=0.1, max=3600, metavar="SECONDS", help="Let HiGHS look for the best panel."),
    ] = None,
    show: Annotated[
        Texts, typer.Option(metavar="GROUP", help="Print its buckets beside the population's.")
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_of: PublishedDate = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Choose whom to ask, and explain the choice.

    A GROUP is a group ("avgRating Drama: high"), a property ("avgRating Drama"), their first words
    ("livesIn"), or a range ("avgRating Drama: 4 to 5"). In filters, quotas and --match, "A & B" crosses two.
    Options that take a GROUP or an ID may be repeated.
    """
    if as_json and as_csv:
        raise UsageError("Give either --json or --csv.", code="conflicting_options")
    from pipeline.cli.renderers.panel import print_panel
    from pipeline.panels import requests, serialization
    from pipeline.panels.choose import choose_panel

    named = _find_named_panel(workspace, name)
    options = {
        "size": size,
        "objective": objective,
        "seed": seed,
        "item": item,
        "must": must,
        "must_not": must_not,
        "diversify": diversify,
        "tie_break": tie_break,
        "ignore": ignore,
        "quotas": requests.parse_quotas("min", minimums) + requests.parse_quotas("max", maximums),
        "match": match,
        "one_per": one_per,
        "seated": seated,
        "declined": declined,
        "profiles": profiles and str(profiles.resolve()),
        "edges": edge,
    }
    merged = requests.merge_request(named, feedback, options)
    if seed is not None and merged.objective != "lottery":
        raise UsageError("--seed applies only to --objective lottery.", code="conflicting_options")
    with _open_population(merged, workspace, as_of) as population:
        groups = [index for selector in show or () for index in population.find_groups(selector)]
        panel = choose_panel(population, merged.request, exact)
    for note in panel.notes:
        print(escape_control_characters(note), file=sys.stderr)
    if as_json:
        print(serialization.format_json(panel))
    elif as_csv:
        sys.stdout.write(serialization.format_csv(panel))
    else:
        print_panel(panel, dict.fromkeys(population.groups[index].property for index in groups))


def estimate_crowd_rating(
    answers: Annotated[Path, typer.Argument(help="A CSV file with the columns user_id and rating.")],
    item: Item = None,
    must: Must = None,
    must_not: MustNot = None,
    name: Name = None,
    as_json: AsJson = False,
    as_of: PublishedDate = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Estimate the crowd's rating from the members' answers, corrected for their bias and scale.

    The crowd is everyone, or those who pass the filters and have reviewed in the item's categories.
    """
    from pipeline.panels.answers import estimate_rating, read_answers
    from pipeline.panels.profiles.derived import load_population, read_quality_prior
    from pipeline.panels.requests import merge_request
    from pipeline.views.panel_messages import describe_estimate

    options = {"item": item, "must": must, "must_not": must_not}
    request, ratings = merge_request(_find_named_panel(workspace, name), None, options), read_answers(answers)
    if request.profiles:
        raise UsageError("A profiles file has no rating model to correct ratings.", code="no_rating_model")
    with open_published(workspace, as_of).open() as engine:
        estimate = estimate_rating(load_population(engine), read_quality_prior(engine), request, ratings)
    if as_json:
        print_json(asdict(estimate))
    else:
        print_line(describe_estimate(estimate))


def evaluate_panels(
    size: Size = None,
    items: Annotated[int | None, typer.Option(help="Hold out at most this many items. Default: 100.")] = None,
    cutoff: Annotated[
        str | None,
        typer.Option(
            metavar="DATE|personal|auto", help="The last day of history, or each person's own halfway point."
        ),
    ] = None,
    as_json: AsJson = False,
    as_of: PublishedDate = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Test panels on real later reviews, beside random ones and the most active reviewers."""
    from pipeline.cli.renderers.panel import print_evaluation
    from pipeline.panels.requests import merge_evaluation_settings
    from pipeline.panels.serialization import EVALUATION
    from pipeline.workflows.evaluation import evaluate_publication

    publication, options = open_published(workspace, as_of), {"size": size, "items": items, "cutoff": cutoff}
    settings = merge_evaluation_settings(publication.workspace.settings.panels, options)
    evaluation, page_path = evaluate_publication(publication, settings)
    if as_json:
        print(EVALUATION.dump_json(evaluation).decode())
    else:
        print_evaluation(evaluation)
        print(page_path)


def _find_named_panel(workspace: Path, name: str | None) -> NamedPanel | None:
    from pipeline.panels.requests import get_named_panel

    return get_named_panel(open_workspace(workspace).settings.panels, name) if name else None


@contextmanager
def _open_population(request: NamedPanel, workspace: Path, date: dt.date | None) -> Iterator[Population]:
    if request.profiles:
        from pipeline.config.erasures import ErasedIds
        from pipeline.panels.profiles.file import read_profiles

        yield read_profiles(
            workspace / request.profiles, request.edges, ErasedIds.from_warehouse(workspace / "warehouse")
        )
    else:
        from pipeline.panels.profiles.derived import load_population

        with open_published(workspace, date).open() as engine:
            yield load_population(engine)
