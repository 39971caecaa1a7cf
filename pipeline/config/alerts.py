"""The [alerts] section of crowdcred.toml."""

from pydantic import Field

from pipeline.config.base import StrictModel
from pipeline.config.sources import Texts


class AlertSettings(StrictModel):
    urls: Texts = Field((), repr=False)  # Apprise URLs, in which ${NAME} is an environment variable
    app_url: str = Field("http://127.0.0.1:8000", pattern=r"^https?://[^\s?#@]+$")  # of `crowdcred serve`
    attempts: int = Field(3, ge=1, le=10)
    timeout_seconds: float = Field(20, gt=0, le=600)  # per attempt
