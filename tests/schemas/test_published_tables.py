from pathlib import Path

import pyarrow.parquet as pq

from pipeline.schemas.published import TABLES
from pipeline.schemas.reference import render_reference


def test_every_published_table_matches_its_spec(example, cli):
    assert cli("run", "--as-of", "2024-02-01", "--workspace", example).status == 0
    actual = {file.stem: pq.read_schema(file).names for file in example.glob("reports/latest/tables/*")}
    assert actual == {spec.name: [column.name for column in spec.columns] for spec in TABLES}


def test_the_reference_in_the_docs_is_current():
    page = (Path(__file__).parents[2] / "docs" / "tables.md").read_text(encoding="utf-8")
    assert page == render_reference(page), "run: python -m pipeline.schemas.reference docs/tables.md"
