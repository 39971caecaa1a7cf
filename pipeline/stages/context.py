"""The argument of every stage: the workspace, the date, and the run's staging directory."""

import datetime as dt
import json
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pipeline.config.settings import Settings
from pipeline.config.workspace import Workspace
from pipeline.schemas.published import get_column_names

if TYPE_CHECKING:
    from pipeline.engine.base import Engine


@dataclass(frozen=True)
class StageContext:
    workspace: Workspace
    date: dt.date
    directory: Path

    @property
    def settings(self) -> Settings:
        return self.workspace.settings

    @property
    def end(self) -> dt.datetime:
        """The exclusive upper bound, in UTC, of the timestamps in this date's snapshot."""
        return dt.datetime.combine(self.date + dt.timedelta(days=1), dt.time())

    @cached_property
    def engine(self) -> Engine:
        from pipeline.engine.factory import create_engine

        return create_engine(self.directory / "keyed", self.settings.engine)

    def export_table(self, name: str, **params: Any) -> None:
        """Publish sql/<package>/<table>.sql as tables/<table>.parquet."""
        self.engine.export_table(name, self.get_table_path(name.rpartition("/")[2]), **params)

    def export_user_table(self, source_table: str, published_table: str) -> None:
        """Publish the columns that the schema lists, from a table that is sorted by `user_key`."""
        from pipeline.engine.named_tables import export_named_table

        columns = get_column_names(published_table)
        export = partial(export_named_table, self.engine.files.copy(), source_table, columns)
        self.engine.run_task(partial(export, self.get_table_path(published_table)), source_table)

    def get_table_path(self, published_table: str) -> Path:
        return self.directory / "tables" / f"{published_table}.parquet"

    def write_metadata(self, name: str, metadata: Any) -> None:
        """Store a small JSON value for later stages and for summary.json."""
        (self.directory / "facts").mkdir(parents=True, exist_ok=True)
        text = json.dumps(metadata, default=str, allow_nan=False)
        (self.directory / "facts" / f"{name}.json").write_text(text, encoding="utf-8")

    def read_metadata(self, name: str) -> Any:
        return json.loads((self.directory / "facts" / f"{name}.json").read_bytes())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if engine := self.__dict__.pop("engine", None):
            engine.close()
