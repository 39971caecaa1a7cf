"""The declaration of a published table, from which its audit and its documentation are generated."""

from dataclasses import dataclass
from typing import Literal

type Bound = float | Literal["scale_low", "scale_high"]

# SQL sorts NaN above every number, so a finite upper bound also rejects NaN.
FINITE = 1e300
SCALE: tuple[Bound, Bound] = ("scale_low", "scale_high")
UNIT = (0, 1)
REAL = (-FINITE, FINITE)
NON_NEGATIVE = (0, FINITE)
POSITIVE = (1 / FINITE, FINITE)
COUNT = (1, FINITE)


@dataclass(frozen=True)
class Column:
    name: str
    description: str
    range: tuple[Bound, Bound] | None = None  # inclusive
    null_when: str = ""  # if empty, the column is never null


@dataclass(frozen=True)
class TableSpec:
    name: str
    description: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]
    checks: tuple[str, ...] = ()  # SQL predicates that no row may make false
    # Grouping by the key is expensive. Disable it where an audit of sql/audits/ checks a total instead.
    audit_key: bool = True
