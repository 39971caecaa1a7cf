"""Writes the published dates to the destinations under `[[sinks]]`."""

from collections.abc import Sequence
from functools import partial

from pipeline.common.errors import CrowdcredError, UsageError
from pipeline.common.logging import log
from pipeline.config.sinks import SinkSettings
from pipeline.config.workspace import Workspace
from pipeline.publications.reader import list_publications
from pipeline.schemas.published import TABLES
from pipeline.sinks.base import Sink

DEFAULT_DATABASE_TABLES = ("calibrated_items", "reviewer_risk", "incidents")


def sync_sinks(workspace: Workspace, names: Sequence[str] = (), *, prune: bool = False) -> None:
    """Sync the sinks in `names`, by default all. If some fail, try the others and then raise the first error.

    A requested `prune` is recorded, so that it still happens if the sink is unreachable now.
    """
    sinks = workspace.settings.named_sinks
    for name in set(names) - sinks.keys():
        raise UsageError(
            f"There is no sink {name!r}. The sinks are: {', '.join(sinks) or 'none'}.",
            code="unknown_sink",
            value=name,
        )
    if not sinks:
        return
    from pipeline.connections.retries import retry_transient_errors

    errors = []
    with workspace.lock():
        markers = {name: workspace.state / f"sink-{name}.prune" for name in names or sinks}
        for marker in markers.values() if prune else ():
            marker.touch()
        publications = [
            publication
            for publication in list_publications(workspace)
            if not (publication.is_future or publication.withheld.exists())
        ]
        for name, marker in markers.items():
            try:
                sink = _create_sink(workspace, sinks[name], key=f"sinks.{name}")
                retry_transient_errors(partial(sink.sync_publications, publications, prune=marker.exists()))
            except CrowdcredError as error:
                log.warning("Sink %s failed. Retry it with `crowdcred sync %s`.", name, name)
                errors.append(error)
            else:
                marker.unlink(missing_ok=True)
                log.info("Sink %s is up to date.", name)
    for other_error in errors[1:]:
        log.error("%s", other_error)
    if errors:
        raise errors[0]


def _create_sink(workspace: Workspace, settings: SinkSettings, key: str) -> Sink:
    published = [spec.name for spec in TABLES]
    for table in set(settings.tables or ()).difference(published):
        raise UsageError(
            f"`{key}.tables`: there is no table {table!r}. The choices are {', '.join(published)}.",
            code="unknown_table",
            key=f"{key}.tables",
            value=table,
        )
    if settings.kind == "object_store":
        from pipeline.sinks.object_store import ObjectStoreSink

        return ObjectStoreSink(settings.url, f"{key}.url", settings.tables)
    from pipeline.connections.database import DatabaseAddress
    from pipeline.sinks.database import DatabaseSink

    address = DatabaseAddress.from_setting(settings.url, root=workspace.root, key=f"{key}.url")
    return DatabaseSink(address, settings.tables or DEFAULT_DATABASE_TABLES, settings.prefix)
