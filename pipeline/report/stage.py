"""The stage that writes a date's page and summary.json."""

import base64
import json
from importlib.metadata import version

from pipeline.report.rendering import render_template
from pipeline.report.sections import attention, calibration, findings, panels, rankings, scoreboard
from pipeline.stages.context import StageContext

# Each result is a template variable. The metadata that stages recorded is under `summary`.
SECTIONS = {
    "attention": attention.build_context,
    "rankings": rankings.build_context,
    "scoreboard": scoreboard.build_context,
    "calibration": calibration.build_context,
    "panels": panels.build_context,
}


def write_report(context: StageContext) -> None:
    metadata = {
        file.stem: context.read_metadata(file.stem) for file in sorted(context.directory.glob("facts/*.json"))
    }
    summary = {"date": context.date.isoformat(), "version": version("crowdcred"), **metadata}
    sections = {name: build_context(context) for name, build_context in SECTIONS.items()}
    sections["findings"] = conclusions = findings.build_context(context)
    summary["conclusions"] = [conclusion.sentences for conclusion in conclusions]

    # Figures are embedded, so that the page can be forwarded alone.
    images = {
        file.stem: base64.b64encode(file.read_bytes()).decode()
        for file in context.directory.glob("figures/*.png")
    }
    page = render_template(
        "report.html", settings=context.settings, summary=summary, images=images, **sections
    )
    (context.directory / "index.html").write_text(page, encoding="utf-8")
    (context.directory / "summary.json").write_text(
        json.dumps(summary, indent=1, ensure_ascii=False), encoding="utf-8"
    )
