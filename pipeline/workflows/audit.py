"""Audits a date before it is published. An audit is a query that returns the rows that fail it.

Each TableSpec generates audits. Those that span rows or tables are sql/audits/<table>[.<aspect>].sql.
"""

from functools import partial

from pipeline.common.errors import AuditError
from pipeline.engine.queries import list_queries, read_query
from pipeline.schemas.constraints import build_audit_queries
from pipeline.schemas.published import TABLES
from pipeline.stages.context import StageContext

MAX_ROWS_SHOWN = 3


def audit_tables(context: StageContext) -> None:
    """Audit each table that the run has written. Queries refer to it as published_<table>."""
    engine = context.engine
    files = {file.stem: file for file in context.directory.glob("tables/*.parquet")}
    for table, file in files.items():
        engine.attach_table(f"published_{table}", [file])
    engine.write_rows("scale", "scale_low double, scale_high double", [context.settings.reviews.scale])

    queries = {name: sql for spec in TABLES for name, sql in build_audit_queries(spec).items()}
    queries |= {name.removeprefix("audits/"): read_query(name) for name in list_queries("audits")}
    audits = [name for name in queries if name.partition(".")[0] in {*files, *engine.files}]
    results = engine.run_concurrently(*(partial(engine.fetch_sql, queries[name]) for name in audits))
    engine.drop_table("scale")
    for name, failed_rows in zip(audits, results, strict=True):
        if failed_rows.num_rows:
            raise AuditError(
                f"The audit `{name}` failed for {failed_rows.num_rows:,} rows, such as "
                f"{failed_rows.slice(0, MAX_ROWS_SHOWN).to_pylist()}. Nothing was published.",
                key=name,
            )
