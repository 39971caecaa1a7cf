"""The largest difference between two directories of Parquet tables."""

from pathlib import Path

import duckdb


def get_max_difference(expected: Path, actual: Path) -> float:
    """Rows are matched on their text columns; a row or null on one side only is infinitely different."""
    duckdb.execute("set enable_progress_bar = false")
    worst = 0.0
    files = list(expected.glob("*.parquet"))
    assert files, f"{expected} has no tables"
    for file in files:
        left, right = duckdb.read_parquet(str(file)), duckdb.read_parquet(str(actual / file.name))
        assert (left.columns, left.types, len(left)) == (right.columns, right.types, len(right)), file.name
        text = [name for name, kind in zip(left.columns, left.types, strict=True) if kind == "VARCHAR"]
        gaps = [
            f'if(l."{c}" is not distinct from r."{c}", 0, '
            f'coalesce(abs(l."{c}"::double - r."{c}"::double), 1e308))'
            for c in left.columns
            if c not in text
        ]
        same = " and ".join(f'l."{c}" is not distinct from r."{c}"' for c in text)
        joined = left.set_alias("l").join(right.set_alias("r"), same, how="outer")
        worst = max(worst, joined.aggregate(f"max(greatest({', '.join(gaps)}))").fetchall()[0][0] or 0)
    return worst
