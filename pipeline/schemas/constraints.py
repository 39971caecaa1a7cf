"""Generates the audit queries of a TableSpec. Each returns the rows that violate a constraint."""

from pipeline.schemas.spec import Column, TableSpec

TOLERANCE = 1e-9  # a mean of ratings can exceed the scale by a rounding error


def build_audit_queries(spec: TableSpec) -> dict[str, str]:
    """Map audit names to SQL over the tables `published_<name>` and `scale`."""
    table = f"published_{spec.name}"
    predicates = [predicate for column in spec.columns for predicate in _list_predicates(column)]
    violations = " or ".join(f"not ({predicate})" for predicate in (*predicates, *spec.checks))
    queries = {spec.name: f"select {table}.* from {table} cross join scale where {violations}"}
    if spec.audit_key:
        key = ", ".join(f'"{name}"' for name in spec.key)
        queries[f"{spec.name}.key"] = f"select {key} from {table} group by {key} having count(*) > 1"
    return queries


def _list_predicates(column: Column) -> list[str]:
    predicates = [] if column.null_when else [f'"{column.name}" is not null']
    if column.range:
        low, high = (
            f"{bound} {sign} {TOLERANCE}" if isinstance(bound, str) else repr(bound)
            for bound, sign in zip(column.range, "-+", strict=True)
        )
        predicates.append(f'"{column.name}" between {low} and {high}')
    return predicates
