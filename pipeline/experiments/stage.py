"""The stage that runs the paper's experiments. Each figure's numbers become a table, figure_<stem>."""

import math

import pandas as pd
import pyarrow as pa

from pipeline.engine.arrow import convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.queries import get_digest_bound
from pipeline.experiments.hypotheses import (
    ENTROPY_CLAIMS,
    GROUP_CLAIMS,
    REVIEWER_CLAIMS,
    evaluate_claims,
    withhold_reference_findings,
)
from pipeline.experiments.statistics import add_intervals, compute_trend, describe_activity
from pipeline.stages.context import StageContext

# Rows behind a correlation. More would not move it by 0.01.
SAMPLE = 50_000
Y_CELLS = 70


def run_experiments(context: StageContext) -> None:
    engine = context.engine
    [counts] = engine.fetch_rows("experiments/counts")
    context.write_metadata("counts", counts)

    histograms = engine.fetch_arrow("experiments/activity").to_pandas()
    activity = {side: describe_activity(histogram) for side, histogram in histograms.groupby("side")}
    context.write_metadata("activity", activity)
    engine.materialize_table("experiments/narrow_items", popular=max(2, activity["items"]["top_tenth_from"]))

    samples = {
        REVIEWER_CLAIMS: _sample_reviewers(engine, with_rss=True),
        ENTROPY_CLAIMS: _sample_reviewers(engine, with_rss=False),
        GROUP_CLAIMS: engine.fetch_arrow("experiments/group_sample", limit=SAMPLE),
    }
    results = [evaluate_claims(claims, convert_to_batch(sample)) for claims, sample in samples.items()]
    findings = {name: finding for result in results for name, finding in result.items()}
    if context.read_metadata("reference_check")["problem"]:
        withhold_reference_findings(findings)
    context.write_metadata("findings", findings)

    for stem, numbers in _build_figure_tables(context).items():
        engine.write_table(f"figure_{stem}", pa.Table.from_pandas(numbers, preserve_index=False))


def _sample_reviewers(engine: Engine, *, with_rss: bool) -> pa.Table:
    """Return the SAMPLE lowest digests. A bound that keeps twice as many avoids sorting the rest."""
    [eligible] = engine.fetch_rows("experiments/eligible_reviewer_count", with_rss=with_rss)
    below = get_digest_bound(2 * SAMPLE / max(eligible["n_reviewers"], 1))
    return engine.fetch_arrow("experiments/reviewer_sample", with_rss=with_rss, below=below, limit=SAMPLE)


def _build_figure_tables(context: StageContext) -> dict[str, pd.DataFrame]:
    low, high = context.settings.reviews.scale

    def fetch_frame(name: str, **params: object) -> pd.DataFrame:
        return context.engine.fetch_arrow(f"experiments/{name}", **params).to_pandas()

    def select_scatter_layer(cells: pd.DataFrame) -> pd.DataFrame:
        return cells[["measure", "x", "y", "n"]].assign(layer="reviewers")

    # The grid is even in √y, which is at most the scale's width for RSS.
    entropy = fetch_frame("reviewer_density", outcome="score_entropy", y_cells=Y_CELLS / math.sqrt(2))
    rss = fetch_frame("reviewer_density", outcome="rss", y_cells=Y_CELLS / (high - low))
    return {
        "score_entropy": select_scatter_layer(entropy),
        "rss": pd.concat([select_scatter_layer(rss), compute_trend(rss).assign(layer="trend")]),
        "binned_error": add_intervals(fetch_frame("binned_error", size_below=2**31)),
        "binned_error_small": add_intervals(
            fetch_frame("binned_error", size_below=context.settings.report.small_groups)
        ),
        "size_by_diversity": add_intervals(fetch_frame("size_by_diversity")),
    }
