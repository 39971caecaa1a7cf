"""Calibrated scores through the real pipeline: accuracy and intervals.

Give it workspaces of real data, such as MovieTweetings and MovieLens small. They are copied, not changed.
Coverage uses synthetic data.
"""

import argparse
import datetime as dt
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pipeline.calibration.baselines.stage import compare_baselines
from pipeline.calibration.inputs import read_categories, read_reviewer_features
from pipeline.calibration.model.fit import fit_model
from pipeline.calibration.stage import calibrate_scores
from pipeline.config.workspace import Workspace
from pipeline.engine.arrow import convert_to_batch
from pipeline.engine.catalog import Catalog
from pipeline.fraud.stage import detect_fraud
from pipeline.scores.ratings import RatingDataset
from pipeline.stages.context import StageContext
from pipeline.workflows.graph import LOAD, SCORING
from tests.support.planted import (
    SCALE,
    compute_coverage,
    compute_population_mean,
    generate_ratings,
    write_workspace,
)


@contextmanager
def open_scored_context(directory: Path) -> Iterator[StageContext]:
    """A run on a copy of the workspace, with the paper's scores made."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace")
        shutil.copytree(directory, root, ignore=shutil.ignore_patterns("warehouse", "reports", ".*"))
        root.chmod(0o700)
        with StageContext(Workspace.open(root), dt.date(2100, 1, 1), Path(scratch, "run")) as run:
            for stage in (LOAD, *SCORING, detect_fraud):
                stage(run)
            yield run


def read_published(context: StageContext, table: str) -> pd.DataFrame:
    rows = pd.read_parquet(context.directory / "tables" / f"{table}.parquet")
    return rows.set_index(rows.columns[0]).sort_index()


@dataclass(frozen=True)
class Data:
    """A workspace's rows, to make variants of."""

    scale: tuple[float, float]
    reviews: pd.DataFrame
    items: pd.DataFrame
    reference: pd.DataFrame

    @classmethod
    def from_context(cls, context: StageContext) -> Data:
        tables = Catalog(context.engine.directory, context.settings.engine)

        def select_rows(sql: str) -> pd.DataFrame:
            return tables.connection.sql(f"{sql} order by all").df()

        return cls(
            context.settings.reviews.scale,
            select_rows("select user_id, item_id, rating from reviews natural join users natural join items"),
            select_rows("select item_id, label as categories from item_labels natural join items"),
            select_rows("select item_id, reference as score from items where reference is not null"),
        )

    def run_calibration(self, table: str) -> pd.DataFrame:
        sources = {"reviews": self.reviews, "items": self.items, "reference": self.reference}
        with (
            tempfile.TemporaryDirectory() as directory,
            open_scored_context(write_workspace(Path(directory), self.scale, **sources)) as run,
        ):
            calibrate_scores(run)
            return read_published(run, table)


def print_agreement(context: StageContext) -> None:
    calibrate_scores(context)
    compare_baselines(context)
    for row in context.read_metadata("scoreboard")["rows"]:
        if row["group_size"] == "all":
            measure = (
                "squared correlation with the reference" if row["test"] == "reference" else "held-out error"
            )
            print(f"  {measure}, {row['method']}: {row['value']:.3f} ({row['low']:.3f} to {row['high']:.3f})")


def print_expected_errors(data: Data, splits: int) -> None:
    reviews, ids = data.reviews, np.sort(data.reviews.item_id.unique())
    squares = (reviews.rating - reviews.item_id.map(data.reference.set_index("item_id").score)) ** 2
    results = []
    for seed in range(splits):
        training = reviews.item_id.isin(ids[np.random.default_rng(seed).random(len(ids)) < 0.5])
        own, later = (
            squares[half].groupby(reviews.user_id).agg(["sum", "count"]) for half in (training, ~training)
        )
        half = replace(data, reviews=reviews[training])
        guesses = {
            "expected_rss": half.run_calibration("calibrated_reviewers").expected_rss,
            "RSS on the seen half, shrunk": (own["sum"] + 5 * squares[training].mean()) / (own["count"] + 5),
        }
        rss = (later["sum"] / later["count"])[later["count"] >= 5]
        results.append({name: guess.corr(rss, "spearman") for name, guess in guesses.items()})
    for name, values in pd.DataFrame(results).items():
        spread = f"{values.min():.3f} to {values.max():.3f} over {splits} splits"
        print(f"  rank correlation with unseen RSS, {name}: {values.mean():.3f} ({spread})")


def print_feature_effects(context: StageContext) -> None:
    """What the paper's measures add, when they inform the prior on a reviewer's bias and noise."""
    engine = context.engine
    reviews = convert_to_batch(engine.read_table("reviews", ["user_key", "item_key", "rating"])).values()
    known, categories = read_reviewer_features(engine), read_categories(engine)
    reference = engine.read_table("items").to_pandas().set_index("item_key").reference
    for rows, name in enumerate(("nothing", "n_u", "n_u and Div", "n_u, Div and expertise")):
        model = fit_model(
            RatingDataset.from_reviews(*reviews, known[:rows]), context.settings.reviews.scale, categories
        )
        squared = reference.corr(pd.Series(model.scores)) ** 2
        print(f"  squared correlation when the reviewers' prior knows {name}: {squared:.4f}")
    effects = zip(
        ("log n_u", "Div", "expertise"), model.prior.bias[1:], model.prior.log_noise[1:], strict=True
    )
    for name, bias, noise in effects:
        points, share = model.standardizer.deviation * bias, np.expm1(noise / 2)
        print(f"  one standard deviation more {name}: bias {points:+.3f} points, noise {share:+.1%}")


def print_coverage(seeds: int) -> None:
    """Saturated ratings are whole stars from 1 to 5, of which over half are 5."""
    for name in ("unbounded", "saturated"):
        sizes, covered = [], []
        for seed in range(seeds):
            truth = generate_ratings(seed)
            ratings, scale, expected = truth.ratings, SCALE, truth.quality
            if name == "saturated":
                ratings, scale = np.rint(ratings - 0.3).clip(1, 5), (1, 5)
                expected = compute_population_mean(truth, -0.3)
            activity = np.log(np.bincount(truth.users))[None]
            categories = csr_array(np.eye(truth.category.max() + 1)[truth.category])
            dataset = RatingDataset.from_reviews(truth.users, truth.items, ratings, activity)
            items = fit_model(dataset, scale, categories).get_item_columns()
            sizes.append(truth.sizes)
            covered.append((items["score_low"] <= expected) & (expected <= items["score_high"]))
        shares = compute_coverage(np.concatenate(sizes), np.concatenate(covered))
        cells = ", ".join(f"{size} reviews {share:.1%}" for size, share in shares.items())
        print(f"90% intervals on {seeds} synthetic sets, {name}: {cells}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="random splits of the items")
    parser.add_argument("--seeds", type=int, default=40, help="synthetic sets")
    arguments = parser.parse_args()
    for directory in arguments.workspaces:
        print(directory.name)
        with open_scored_context(directory) as run:
            print_agreement(run)
            data = Data.from_context(run)
            if len(data.reference):
                print_feature_effects(run)
        if len(data.reference):
            print_expected_errors(data, arguments.repeats)
    print_coverage(arguments.seeds)


if __name__ == "__main__":
    main()
