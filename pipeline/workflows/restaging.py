"""Restores the staging directory of a published date, so that only the publication stages run again."""

from importlib.metadata import version

from pipeline.common.filesystem import link_file
from pipeline.common.permissions import create_private_directory
from pipeline.publications import paths
from pipeline.publications.integrity import verify_publication
from pipeline.publications.reader import Publication
from pipeline.stages.context import StageContext


def can_restage(publication: Publication) -> bool:
    """False for a small date, whose internal tables lack the columns that they share with published ones."""
    return publication.is_readable and not (
        publication.manifest.shared_columns
        or publication.withheld.exists()
        or publication.summary["version"] != version("crowdcred")
        or verify_publication(publication)
    )


def restage_publication(publication: Publication, context: StageContext) -> None:
    """The report stage overwrites the page and the summary, so those are not linked."""
    create_private_directory(context.directory / paths.INTERNAL_TABLES, context.settings.privacy.group)
    for name in publication.manifest.files.keys() - {paths.INDEX_PAGE, paths.SUMMARY_FILE}:
        (target := context.directory / name).parent.mkdir(parents=True, exist_ok=True)
        link_file(publication.directory / name, target)
    for name in publication.summary.keys() - {"date", "version", "conclusions"}:
        context.write_metadata(name, publication.summary[name])
