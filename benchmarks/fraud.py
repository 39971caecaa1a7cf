"""Ranking quality of `reviewer_risk` on labelled data, beside FRAUDAR and FraudEagle.

Each argument is a workspace with a `labels.csv` (user_id, verdict). It is copied, not changed. The peers
are GPL-licensed and no dependencies: their rows appear if `rgmining-fraudar` and `rgmining-fraud-eagle`
are installed.
"""

import argparse
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.measure import measure_command

FOLD_COUNT = 5
TIE_BREAK_DRAWS = 20
# Name -> module, graph arguments, iterations.
PEERS = {"FRAUDAR": ("fraudar", {"blocks": 8}, 1), "FraudEagle": ("fraud_eagle", {"epsilon": 0.1}, 4)}


@contextmanager
def run_copy(workspace: Path, verdicts: pd.DataFrame | None = None) -> Iterator[Path]:
    """Run a copy of `workspace` with the default settings, and yield its published directory."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in workspace.iterdir():
            if file.is_file() and file.name != "labels.csv":
                shutil.copyfile(file, Path(scratch, file.name))
        if verdicts is not None:
            verdicts.to_csv(Path(scratch, "verdicts.csv"), index=False)
            with Path(scratch, "crowdcred.toml").open("a") as settings:
                settings.write('\n[verdicts]\npath = "verdicts.csv"\n')
        measure_command("run", Path(scratch))
        yield Path(scratch, "reports", "latest")


def read_table(publication: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(publication / "tables" / f"{name}.parquet").set_index("user_id")


def cross_validate_risk(workspace: Path, labels: pd.DataFrame) -> pd.Series:
    """Return each labelled account's risk from a run whose verdicts leave out the account's fold."""
    risks = []
    for training, held_out in StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0).split(
        labels, labels.verdict
    ):
        with run_copy(workspace, labels.iloc[training]) as publication:
            risks.append(read_table(publication, "reviewer_risk").risk[labels.user_id.iloc[held_out]])
    return pd.concat(risks)


def run_peer(name: str, workspace: Path) -> pd.Series:
    module, arguments, iterations = PEERS[name]
    source = tomllib.loads((workspace / "crowdcred.toml").read_text())["reviews"]
    reviews = duckdb.read_csv(workspace / source["path"], dtype={"user_id": "varchar"}).df()
    reviews = reviews.drop_duplicates(["user_id", "item_id"], keep="last")
    low, high = source["scale"]

    graph = import_module(module).ReviewGraph(**arguments)
    reviewers = {user: graph.new_reviewer(f"user {user}") for user in reviews.user_id.unique()}
    products = {item: graph.new_product(f"item {item}") for item in reviews.item_id.unique()}
    for review in reviews.itertuples():
        graph.add_review(
            reviewers[review.user_id], products[review.item_id], (review.rating - low) / (high - low)
        )
    with redirect_stdout(sys.stderr):  # FRAUDAR prints its progress
        for _ in range(iterations):
            graph.update()
    return pd.Series({user: reviewer.anomalous_score for user, reviewer in reviewers.items()})


def format_quality(is_fraud: pd.Series, scores: pd.Series) -> str:
    scores = scores[is_fraud.index]
    return f"{roc_auc_score(is_fraud, scores):.3f} / {average_precision_score(is_fraud, scores):.3f}"


def format_top_share(is_fraud: pd.Series, scores: pd.Series) -> str:
    """Format the share of fraud among the labelled accounts in the lowest tenth. Ties are drawn at random."""
    shares = [
        is_fraud.reindex(scores.sample(frac=1, random_state=seed).nsmallest(len(scores) // 10).index).mean()
        for seed in range(TIE_BREAK_DRAWS)
    ]
    return f"{np.mean(shares):.1%}"


def evaluate_workspace(workspace: Path) -> dict[str, str]:
    labels = pd.read_csv(workspace / "labels.csv", dtype=str)
    is_fraud = labels.set_index("user_id").verdict == "fraud"
    with run_copy(workspace) as publication:
        risk = read_table(publication, "reviewer_risk").risk
        reviewers = read_table(publication, "calibrated_reviewers")
    results = {
        "crowdcred, no verdicts": format_quality(is_fraud, risk),
        "crowdcred, verdicts": format_quality(is_fraud, cross_validate_risk(workspace, labels)),
    }
    for name, (module, *_) in PEERS.items():
        results[name] = (
            format_quality(is_fraud, run_peer(name, workspace)) if find_spec(module) else "not installed"
        )
    results["Share of fraud"] = f"{is_fraud.mean():.1%}"
    rankings = {
        "risk": risk,
        "trust": -reviewers.trust,
        "expected_rss": reviewers.expected_rss,
        "noise": reviewers.noise,
    }
    return results | {
        f"In the best tenth by {name}": format_top_share(is_fraud, scores)
        for name, scores in rankings.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", nargs="+", type=Path)
    workspaces = parser.parse_args().workspaces
    print("ROC AUC / average precision")
    print(
        pd.DataFrame({workspace.name: evaluate_workspace(workspace) for workspace in workspaces}).to_string()
    )


if __name__ == "__main__":
    main()
