"""The Jinja environment, which escapes by default. The web app shares the report's macros and styles."""

import datetime as dt

from jinja2 import BaseLoader, Environment, PackageLoader, StrictUndefined

from pipeline.common.formatting import (
    format_correlation,
    format_count,
    format_number,
    format_percent,
    format_signed,
)
from pipeline.report.trends import build_trend
from pipeline.views import panel_messages
from pipeline.views.finding_labels import label_finding


def format_time(time: dt.datetime) -> str:
    """Omit the time of day at midnight, which is how a date without a time is stored."""
    return f"{time:%Y-%m-%d}" if time.time() == dt.time() else f"{time:%Y-%m-%d %H:%M}"


def create_environment(loader: BaseLoader) -> Environment:
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        number=format_number,
        signed=format_signed,
        correlation=format_correlation,
        percent=format_percent,
        counted=format_count,
        time=format_time,
    )
    environment.globals["panel_messages"] = panel_messages
    environment.globals["label_finding"] = label_finding
    environment.globals["build_trend"] = build_trend
    return environment


templates = create_environment(PackageLoader("pipeline.report"))


def render_template(template: str, /, **context: object) -> str:
    return templates.get_template(template).render(context)
