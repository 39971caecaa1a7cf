"""The `[[sinks]]` sections of crowdcred.toml."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from pipeline.config.base import StrictModel

type Identifier = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,29}$")]


class SinkSettings(StrictModel):
    url: str = Field(min_length=1, repr=False)
    name: Identifier | None = None  # for `crowdcred sync` and the Airflow task; by default its position
    tables: tuple[str, ...] | None = Field(None, min_length=1)
    prefix: Identifier = "crowdcred_"  # of the tables in a database

    @property
    def kind(self) -> Literal["database", "object_store"]:
        return "object_store" if self.url.startswith("s3://") else "database"

    @model_validator(mode="after")
    def _validate_prefix(self) -> Self:
        if self.kind == "object_store" and "prefix" in self.model_fields_set:
            raise ValueError("prefix applies only to databases; append the key prefix to url")
        return self
