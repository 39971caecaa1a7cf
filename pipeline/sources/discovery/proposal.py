"""Proposes the source sections of crowdcred.toml for a list of files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from pipeline.common.errors import CrowdcredError, UsageError
from pipeline.config.sources import FILENAME_COLUMN, SOURCE_KINDS
from pipeline.sources.discovery import linking
from pipeline.sources.discovery.inference import infer_settings
from pipeline.sources.discovery.options import InitOptions
from pipeline.sources.discovery.paths import has_item_names
from pipeline.sources.discovery.profiler import SourceProfiler
from pipeline.sources.discovery.recognition import is_author_column, recognize_file
from pipeline.sources.discovery.section import Section
from pipeline.sources.discovery.unmapped import PartialMatch, build_unmapped_error, find_partial_match
from pipeline.sources.files.detection import FileSample
from pipeline.sources.files.streams import SourceFile


@dataclass(frozen=True)
class InitRequest:
    files: Sequence[SourceFile]
    options: InitOptions
    command: Sequence[str]  # as typed, to suggest a corrected one
    locate_files: Callable[[Sequence[str]], dict[str, object]]  # file names to `path`, or `url` and `table`
    optional_names: frozenset[str] = frozenset()  # found in a directory, so an error only skips them
    notes: Sequence[str] = ()  # about the location, for the user


@dataclass
class Proposal:
    sections: list[Section] = field(default_factory=list)
    skipped_files: list[str] = field(default_factory=list)  # one message per file
    notes: Sequence[str] = ()


def propose_sections(
    connection: duckdb.DuckDBPyConnection, scratch_directory: Path, request: InitRequest
) -> Proposal:
    proposal = Proposal(notes=request.notes)
    candidates = _recognize_files(request, proposal)
    connection.execute("create temp table catalogue_titles (item_id varchar, title varchar)")
    reviewed_ids: set[str] = set()
    for kind in SOURCE_KINDS:
        if not (section := _merge_sections(kind, candidates, proposal)):
            continue
        location = request.locate_files([file.name for file in section.files])
        section.settings = location | section.settings | request.options.get_settings(kind)
        profiler = SourceProfiler(connection, scratch_directory, section)
        try:
            _profile_section(profiler, reviewed_ids)
        except CrowdcredError as error:
            is_reviews_file = proposal.sections and section.files[0] in proposal.sections[0].files
            if kind == "reviews" or not (is_reviews_file or section.files[0].name in request.optional_names):
                raise
            proposal.skipped_files.append(f"[{kind}] {error}")
            continue
        proposal.sections.append(section)
        if kind == "hierarchy":
            _protect_category_names(profiler, proposal.sections)
    return proposal


def _profile_section(profiler: SourceProfiler, reviewed_ids: set[str]) -> None:
    section = profiler.section
    infer_settings(profiler)
    if is_item_lookup := section.kind in ("items", "reference"):
        linking.infer_id_rewrite(profiler, reviewed_ids)
    if section.kind == "reference":
        linking.infer_title_match(profiler, reviewed_ids)
    profiler.validate_rows()
    if is_item_lookup:
        linking.validate_id_overlap(profiler, reviewed_ids)
    if section.kind == "items":
        profiler.connection.execute(
            "insert into catalogue_titles select distinct item_id, title from incoming"
        )
    elif section.kind == "reviews":
        reviewed_ids |= linking.fetch_item_ids(profiler)
        _describe_reviews(profiler, len(reviewed_ids))


def _describe_reviews(profiler: SourceProfiler, item_count: int) -> None:
    section = profiler.section
    [(first_date, last_date)] = profiler.run_query("dates")
    if first_date:
        section.summary.append(f"dated {first_date:%Y-%m-%d} to {last_date:%Y-%m-%d}")
    else:
        section.warnings.append(
            "The reviews are undated, so they count on every date (--column timestamp=COLUMN)."
        )
    if item_count == 1:
        section.warnings.append(
            "All reviews are of one item. Credibility needs reviewers who rate several items."
        )
    if "mail" in section.settings.get("columns", {}).get("user_id", "").lower():
        section.warnings.append("Reviewers are identified by e-mail address, which reports will show.")


def _recognize_files(request: InitRequest, proposal: Proposal) -> list[Section]:
    """Return the sections of all files. Raise UsageError if none is reviews."""
    options, sections = request.options, []
    unrecognized: list[PartialMatch] = []
    errors: list[CrowdcredError] = []
    for file in request.files:
        try:
            sample = FileSample(file, options.get_encoding(file.path))
            sections += (file_sections := recognize_file(sample, options))
            if not file_sections:
                if not (match := find_partial_match(sample, options)):
                    raise file.build_error("empty_file", "the file is empty.", UsageError)
                unrecognized.append(match)
        except CrowdcredError as error:
            if (
                error.key == "encoding"
                and error.code != "not_text"
                and file.name not in request.optional_names
            ):
                raise
            errors.append(error)
    proposal.skipped_files += map(str, errors)
    if all(section.kind != "reviews" for section in sections):
        per_item = [match for match in unrecognized if match.missing_columns == ["item_id"]]
        if not has_item_names([match.sample.file.name for match in per_item]):
            raise _explain_missing_reviews(request, unrecognized, sections, errors)
        options = options.model_copy(update={"column": options.column | {"item_id": [FILENAME_COLUMN]}})
        for match in per_item:
            unrecognized.remove(match)
            for section in recognize_file(match.sample, options):
                section.warnings.append("The files have no item column, so each file's name is its item_id.")
                sections.append(section)
    sections = _recognize_book_catalogues(sections, options)
    for match in unrecognized:
        columns = ", ".join(repr(name[:30]) for name in match.header.names[:12])
        proposal.skipped_files.append(
            f"{match.sample.file.name} is no known source. It starts with {columns}."
        )
    return sections


def _recognize_book_catalogues(sections: list[Section], options: InitOptions) -> list[Section]:
    """A file with an author and a rating is a catalogue, if another file has reviews by reviewers."""
    reviews = [section for section in sections if section.kind == "reviews"]
    files = [
        s.files[0] for s in reviews if is_author_column(s.settings.get("columns", {}).get("user_id", ""))
    ]
    if len(files) == len(reviews) or "user_id" in options.column:
        return sections
    options = options.model_copy(update={"column": options.column | {"user_id": [""]}})
    for file in files:
        if catalogue := recognize_file(FileSample(file, options.get_encoding(file.path)), options):
            sections = [section for section in sections if section.files[0] != file] + catalogue
    return sections


def _explain_missing_reviews(
    request: InitRequest,
    unrecognized: list[PartialMatch],
    sections: list[Section],
    errors: list[CrowdcredError],
) -> CrowdcredError:
    """Describe the file that has most of the required columns, even if it also resembles another source."""
    options = request.options
    samples = (
        FileSample(file, options.get_encoding(file.path)) for file in {s.files[0]: None for s in sections}
    )
    matches = [*unrecognized, *filter(None, (find_partial_match(sample, options) for sample in samples))]
    if errors and not unrecognized:
        return errors[0]
    if not matches:
        return UsageError("There is no file to read.", code="file_not_found")
    best = max(matches, key=lambda match: (len(match.columns), match.sample.file.path.stat().st_size))
    return build_unmapped_error(best, request.command, [str(error) for error in errors[:5]])


def _merge_sections(kind: str, sections: Sequence[Section], proposal: Proposal) -> Section | None:
    """A section parses all its files alike. If their settings differ, the most useful group is kept."""
    review_files = {section.files[0] for section in sections if section.kind == "reviews"}
    groups: dict[str, list[Section]] = {}
    for section in (section for section in sections if section.kind == kind):
        settings = {key: value for key, value in section.settings.items() if key != "encoding"}
        groups.setdefault(repr((settings, section.files[0] in review_files)), []).append(section)
    if not groups:
        return None

    def rank_group(group: list[Section]) -> tuple[bool, bool, int]:
        has_categories = group[0].settings.get("columns", {}).get("categories") != ""
        byte_count = sum(section.files[0].path.stat().st_size for section in group)
        return has_categories, group[0].files[0] not in review_files, byte_count

    (merged, *others), *skipped_groups = sorted(groups.values(), key=rank_group, reverse=True)
    merged.files += [section.files[0] for section in others]
    if any(section.settings != merged.settings for section in others):
        merged.settings.pop("encoding", None)  # it is then detected in each file
    for section in (section for group in skipped_groups for section in group):
        if kind == "reviews" or section.files[0] not in review_files:
            sheet = f", sheet {section.settings['sheet']}," if "sheet" in section.settings else ""
            proposal.skipped_files.append(
                f"{section.files[0].name}{sheet} also looks like {kind}, but needs other settings."
            )
    return merged


def _protect_category_names(profiler: SourceProfiler, sections: Sequence[Section]) -> None:
    """List the hierarchy's categories that contain the catalogue's separator in `unsplit`."""
    for items in (section for section in sections if section.kind == "items"):
        names = profiler.run_query(
            "categories", separator=items.settings.get("separator", items.schema.separator)
        )
        items.extend_setting("unsplit", [name for (name,) in names if name not in items.schema.unsplit])
