"""Creates the engine that `engine.name` selects."""

from importlib.util import find_spec
from pathlib import Path

from pipeline.common.errors import UsageError
from pipeline.config.settings import EngineSettings
from pipeline.engine.local import LocalEngine


def create_engine(directory: Path, settings: EngineSettings) -> LocalEngine:
    directory.mkdir(parents=True, exist_ok=True)
    if settings.name == "spark":
        if not (find_spec("pyspark") and find_spec("sqlglot")):
            raise UsageError(
                "[engine] names Spark, which is not installed. Install the extra: crowdcred[spark]."
            )
        from pipeline.engine.spark.engine import SparkEngine

        return SparkEngine(directory, settings, spill=directory)
    return LocalEngine(directory, settings, spill=directory)
