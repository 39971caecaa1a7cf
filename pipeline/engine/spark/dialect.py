"""Translates the files of sql/ to Spark's dialect with sqlglot, and fixes its semantic differences."""

import datetime as dt
from collections.abc import Mapping
from typing import Any

import sqlglot
from sqlglot import exp


def translate_query(sql: str, params: Mapping[str, Any]) -> tuple[str, set[str]]:
    """Return the query with `params` inlined, and the names of the tables that it reads."""
    tree = sqlglot.parse_one(sql, read="duckdb")
    tables = {table.name for table in tree.find_all(exp.Table)}
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Placeholder):
            node.replace(_build_literal(params[node.name]))
        elif isinstance(node, exp.Literal) and node.is_number and not node.is_int:
            node.replace(_build_literal(float(node.name)))  # Spark reads 0.1 as a decimal
        elif isinstance(node, exp.IntDiv):  # sqlglot would divide through a double
            node.replace(exp.Anonymous(this="div", expressions=[node.left, node.right]))
        elif isinstance(node, exp.CTE):
            node.set("materialized", None)
        elif isinstance(node, exp.Select) and (qualify := node.args.get("qualify")):
            # Spark supports QUALIFY, and sqlglot's rewrite of it adds a column to `select *`. The rewrite
            # ignores the "sort" argument, which is generated at the same position.
            node.set("qualify", None)
            node.set("sort", qualify)
    return tree.sql(dialect="spark", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE), tables


def _build_literal(value: Any) -> exp.Expr:
    if isinstance(value, float):
        return exp.cast(exp.Literal.string(repr(float(value))), "double")
    if isinstance(value, dt.datetime):
        return exp.cast(exp.Literal.string(value.isoformat(" ")), "timestampntz")
    if isinstance(value, list):
        return exp.array(*map(_build_literal, value))
    return exp.convert(value)
