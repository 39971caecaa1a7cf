"""The settings of a local Spark that starts quickly."""

import os
import shutil
from importlib.util import find_spec

import pytest

SPARK_SETTINGS = """
[engine]
name = "spark"
master = "local[2]"

[engine.settings]
"spark.sql.shuffle.partitions" = 3
"spark.sql.codegen.wholeStage" = false
"spark.driver.extraJavaOptions" = "-XX:TieredStopAtLevel=1"
"""
HAS_SPARK = bool(os.environ.get("CI") or (find_spec("pyspark") and shutil.which("java")))
needs_spark = pytest.mark.skipif(not HAS_SPARK, reason="needs pyspark and Java")
