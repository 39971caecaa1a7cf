"""The comparison of the calibrated score with its baselines, and the conclusion of each test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from pipeline.common.formatting import format_number
from pipeline.stages.context import StageContext
from pipeline.views.base import View

TESTS = ("reference", "held-out")


class MethodResult(View):
    test: str
    group_size: str
    n: int
    method: str
    value: float
    low: float
    high: float
    gain: float
    against_calibrated: Literal["worse", "level", "better"] | None  # None for the calibrated score
    prior_weight: int | float | None


@dataclass(frozen=True)
class SizeComparison:
    """The methods' results for one group size. The calibrated score is last."""

    methods: list[MethodResult]

    @property
    def best_baseline(self) -> MethodResult:
        ranks = {None: -1, "worse": 0, "level": 1, "better": 2}
        return max(self.methods[:-1], key=lambda row: (ranks[row.against_calibrated], round(row.gain, 9)))

    @property
    def winner(self) -> str | None:
        winners = {"better": self.best_baseline.method, "worse": self.methods[-1].method}
        return winners.get(str(self.best_baseline.against_calibrated))


@dataclass(frozen=True)
class Conclusion:
    answer: str
    tone: str
    sentences: list[str]
    sizes: list[SizeComparison]  # all sizes together come first


def build_context(context: StageContext) -> dict[str, Conclusion | None]:
    rows = context.read_metadata("scoreboard")["rows"]
    return {test: summarize_comparison([row for row in rows if row["test"] == test]) for test in TESTS}


def summarize_comparison(rows: Sequence[Mapping[str, object]]) -> Conclusion | None:
    """Summarize one test. Return None if it had too little data."""
    results = map(MethodResult.model_validate, rows)
    sizes = [SizeComparison(list(group)) for _, group in groupby(results, key=lambda row: row.group_size)]
    if not sizes:
        return None
    baseline, calibrated = sizes[0].best_baseline, sizes[0].methods[-1]
    answer, tone = {
        "better": (f"The {baseline.method} wins", "no"),
        "level": ("No clear winner", "unknown"),
        "worse": ("The calibrated score wins", "yes"),
    }[str(baseline.against_calibrated)]
    measure = "Squared correlation" if baseline.test == "reference" else "Error"
    sentences = [
        f"{measure} {format_number(calibrated.value, 3)} for the calibrated score, "
        f"and {format_number(baseline.value, 3)} for the best simpler method, the {baseline.method}."
    ]
    sentences += [
        f"For items with {size.best_baseline.group_size} reviews, the {size.winner} does better."
        for size in sizes[1:]
        if size.best_baseline.against_calibrated == "better"
    ]
    return Conclusion(answer, tone, sentences, sizes)
