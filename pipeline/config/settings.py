"""The top-level model of crowdcred.toml, and its small sections."""

from typing import Literal, Self

from pydantic import ByteSize, Field, model_validator

from pipeline.config.alerts import AlertSettings
from pipeline.config.base import StrictModel
from pipeline.config.panels import PanelSettings
from pipeline.config.sinks import SinkSettings
from pipeline.config.sources import (
    HierarchySource,
    ItemsSource,
    ReferenceSource,
    ReviewsSource,
    Source,
    UsersSource,
    VerdictsSource,
)

SOURCES = ("reviews", "items", "reference", "hierarchy", "users", "verdicts")


class ScoreSettings(StrictModel):
    alpha: float = Field(1.0, gt=0)


class ReportSettings(StrictModel):
    folder: str = "reports"
    title: str = "Review credibility"
    note: str = ""
    small_groups: int = Field(100, gt=1)
    keep_dates: int | None = Field(None, gt=0)
    keep_weeks: int | None = Field(None, gt=0)
    keep_months: int | None = Field(None, gt=0)

    @property
    def has_retention(self) -> bool:
        return bool(self.keep_dates or self.keep_weeks or self.keep_months)


class NightlySettings(StrictModel):
    catch_up_minutes: float = Field(30, ge=0)
    catch_up_days: int = Field(90, ge=0, le=1000)
    late_after_hours: float = Field(6, ge=0, le=8760)


class EngineSettings(StrictModel):
    name: Literal["duckdb", "spark"] = "duckdb"
    memory: ByteSize = Field(ByteSize(4 * 10**9), ge=10**9)
    threads: int | None = Field(None, gt=0)
    master: str = "local[*]"
    settings: dict[str, str | int | float | bool] = {}


class AirflowSettings(StrictModel):
    schedule: str = "0 0 * * *"
    port: int = Field(8080, gt=0, lt=65536)
    database: str | None = None
    retries: int = Field(2, ge=0)
    retry_minutes: float = Field(5, ge=0)
    timeout_minutes: float = Field(120, gt=0)
    history_days: int = Field(90, gt=0, le=36_500)


class PrivacySettings(StrictModel):
    group: str | None = Field(None, min_length=1)  # a Unix group that shares the personal data


class Settings(StrictModel):
    reviews: ReviewsSource
    items: ItemsSource | None = None
    reference: ReferenceSource | None = None
    hierarchy: HierarchySource | None = None
    users: UsersSource | None = None
    verdicts: VerdictsSource | None = None
    scores: ScoreSettings = Field(default_factory=ScoreSettings)
    panels: PanelSettings = Field(default_factory=PanelSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    engine: EngineSettings = Field(default_factory=EngineSettings)
    nightly: NightlySettings = Field(default_factory=NightlySettings)
    airflow: AirflowSettings = Field(default_factory=AirflowSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    privacy: PrivacySettings = Field(default_factory=PrivacySettings)
    sinks: tuple[SinkSettings, ...] = ()

    @model_validator(mode="after")
    def _validate_sink_names(self) -> Self:
        if len(self.named_sinks) < len(self.sinks):
            raise ValueError("two sinks have the same name")
        return self

    @property
    def named_sinks(self) -> dict[str, SinkSettings]:
        return {sink.name or str(position): sink for position, sink in enumerate(self.sinks, 1)}

    @property
    def sources(self) -> dict[str, Source]:
        """The sources that have files or a database, by section."""
        return {name: source for name in SOURCES if (source := getattr(self, name)) and source.has_location}
