"""Serializes panels as JSON and CSV, evaluations as JSON, and requests as TOML."""

from pathlib import Path

import tomlkit
from pydantic import JsonValue, TypeAdapter

from pipeline.common.filesystem import write_atomically
from pipeline.common.spreadsheets import format_spreadsheet_csv
from pipeline.config.panels import PanelRequest
from pipeline.panels.evaluation.results import Evaluation
from pipeline.panels.models import Panel

PANEL = TypeAdapter(Panel)
EVALUATION = TypeAdapter(Evaluation)
CSV_GROUP_COUNT = 5


def format_json(panel: Panel) -> str:
    return PANEL.dump_json(panel, indent=2).decode()


def write_evaluation(evaluation: Evaluation, directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    with write_atomically(directory / "evaluation.json") as path:
        path.write_bytes(EVALUATION.dump_json(evaluation))


def format_csv(panel: Panel) -> str:
    """One row per member. `alone` lists the heaviest groups that no other member is in, with their ranges."""
    labels = {
        group.name: f"{group.name} ({group.range})" if group.range else group.name for group in panel.groups
    }
    header = ["user_id", "seated", "adds", "n_groups", "heaviest_groups", "replacements"]
    header += ["tie_break_adds", "n_alone", "alone", *(("probability", "weight") if panel.lottery else ())]
    return format_spreadsheet_csv(
        header,
        (
            [
                *(seat.user_id, seat.seated, seat.adds, len(seat.groups)),
                *("; ".join(names) for names in (seat.groups[:CSV_GROUP_COUNT], seat.replacements)),
                *(seat.tie_break_adds, len(seat.alone)),
                "; ".join(labels[name] for name in seat.alone[: 4 * CSV_GROUP_COUNT]),
                *((seat.probability, seat.weight) if panel.lottery else ()),
            ]
            for seat in panel.seats
        ),
    )


def dump_request(request: PanelRequest) -> dict[str, JsonValue]:
    """Return the size, and the other settings that differ from their defaults."""
    return {"size": request.size} | request.model_dump(mode="json", exclude_defaults=True)


def format_toml(name: str, request: PanelRequest) -> str:
    """Return the section of crowdcred.toml that selects this panel for every date."""
    return tomlkit.dumps({"panels": {"named": {name: dump_request(request)}}})
