import json

import pandas as pd
import pytest

from pipeline.config.workspace import Workspace
from pipeline.workflows.run import run_date
from tests.support.workspaces import LATE_DATE, generate_random_data, make_workspace, read_published_tables


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    data = generate_random_data(8, reviews=900, users=200, items=300)
    directory = make_workspace(tmp_path_factory.mktemp("figures"), *data, extra="[report]\nsmall_groups = 4")
    run_date(Workspace.open(directory), LATE_DATE)
    return directory


def read_figure_table(directory, stem):
    return pd.read_csv(directory / "reports" / "latest" / "figures" / f"{stem}.csv")


@pytest.mark.parametrize(("stem", "below"), [("binned_error", 10**9), ("binned_error_small", 4)])
@pytest.mark.parametrize("measure", ["n_reviewers", "ediv", "vdiv"])
def test_fifths_share_the_error_of_a_tie(directory, stem, below, measure):
    groups = (
        read_published_tables(directory)["groups"]
        .dropna(subset=[measure, "abs_error"])
        .query(f"n_reviewers < {below}")
    )
    tie = groups[measure].round(12)
    shared = (
        groups.abs_error.groupby(tie).transform("mean")[tie.sort_values(ascending=False).index].to_numpy()
    )
    bins = read_figure_table(directory, stem).query("measure == @measure")
    assert bins.n.sum() == len(groups) and bins.n.max() - bins.n.min() <= 1
    expected = [shared[stop - n : stop].mean() for n, stop in zip(bins.n, bins.n.cumsum(), strict=True)]
    assert bins.mean_error.tolist() == pytest.approx(expected)
    assert ((bins.low < bins.mean_error) & (bins.mean_error < bins.high)).all()


def test_size_bins_keep_equal_sizes_together_and_split_at_their_median(directory):
    groups = (
        read_published_tables(directory)["groups"].dropna(subset=["ediv", "abs_error"]).round({"ediv": 12})
    )
    bins = read_figure_table(directory, "size_by_diversity")
    assert bins.n.sum() == len(groups)
    for row in bins.itertuples():
        own = groups[groups.n_reviewers.between(row.size_min, row.size_max)]
        half = own[(own.ediv > own.ediv.median()) == (row.half == "high")]
        assert (row.n, row.mean_error) == (len(half), pytest.approx(half.abs_error.mean()))


@pytest.mark.parametrize(
    ("stem", "layer"), [("score_entropy", "reviewers"), ("rss", "reviewers"), ("rss", "trend")]
)
def test_scatters_and_trends_hold_every_reviewer(directory, stem, layer):
    reviewers = read_published_tables(directory)["reviewers"]
    for measure in ("n_reviews", "diversity", "credibility"):
        cells = read_figure_table(directory, stem).query("layer == @layer and measure == @measure")
        known = reviewers.dropna(subset=[measure, stem])
        assert cells.n.sum() == len(known)
        assert (cells.x @ cells.n, cells.y @ cells.n) == pytest.approx(
            (known[measure].sum(), known[stem].sum())
        )


def test_tables_1_and_2(directory):
    activity = json.loads((directory / "reports" / "latest" / "summary.json").read_text())["activity"]
    tables = read_published_tables(directory)
    for side, n in (("reviewers", tables["reviewers"].n_reviews), ("items", tables["groups"].n_reviewers)):
        expected = {
            "total": len(n),
            "only_1": (n == 1).sum(),
            "from_10": (n >= 10).sum(),
            "mean": n.mean(),
            "median": n.median(),
            "mode": n.mode()[0],
            "max": n.max(),
        }
        assert {key: activity[side][key] for key in expected} == pytest.approx(expected)
