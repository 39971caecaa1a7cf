"""Synthetic attacks and innocent events on real, dated ratings: `python -m benchmarks.attacks WORKSPACE...`.

Each variant runs through the stages from `load` to `calibration`. The workspaces are copied, not changed.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration import Data, open_scored_context, read_published
from pipeline.calibration.stage import calibrate_scores
from pipeline.fraud.reviews import Reviews, convert_to_days
from tests.support.attacks import ATTACKS, CAMOUFLAGED, Attack, AttackGenerator
from tests.support.fraud import convert_to_frame
from tests.support.planted import write_workspace

HIJACKED = Attack(is_hijacked=True)
REALISTIC = Attack(camouflage=(5, 60), copies_real_reviews=True)
EVASIONS = {
    "hijacked, a quarter as many, 2 days": replace(HIJACKED, size=0.125),
    "hijacked, varied half-way ratings, 2 days": replace(HIJACKED, strength=0.5, rating_noise=0.5),
    "hijacked, 14 days": replace(HIJACKED, duration_days=14),
    "hijacked, 60 days": replace(HIJACKED, duration_days=60),
    "camouflaged, 170 days": replace(CAMOUFLAGED, duration_days=170),
    "realistic histories, 60 days": replace(REALISTIC, duration_days=60),
    "realistic histories, 170 days": replace(REALISTIC, duration_days=170),
    "realistic histories, ring with 4 targets, 170 days": replace(REALISTIC, duration_days=170, ring_size=4),
}
SECTIONS = ("attacks", "evasions", "innocent")
COLUMNS = ["score", "mean_rating"]
MAX_SHIFT = 0.15
TARGET_COUNT = 12  # per run


@dataclass(frozen=True)
class Result:
    items: pd.DataFrame  # calibrated_items, by item key
    listed_users: np.ndarray
    flagged_items: np.ndarray


@dataclass(frozen=True)
class Site:
    """A workspace's reviews and categories, with dense keys as ids."""

    scale: tuple[float, float]
    reviews: Reviews
    categories: pd.DataFrame

    @classmethod
    def from_workspace(cls, directory: Path) -> Site:
        with open_scored_context(directory) as context:
            data, reviews = Data.from_context(context), context.engine.read_table("reviews").to_pandas()
            keys = context.engine.read_table("items").to_pandas().set_index("item_id").item_key
        reviews = reviews.sort_values(["user_key", "item_key"])
        columns = (reviews[name].to_numpy() for name in ("user_key", "item_key", "rating"))
        categories = data.items.assign(item_id=data.items.item_id.map(keys).astype(str))
        return cls(data.scale, Reviews(*columns, convert_to_days(reviews.reviewed_at.to_numpy())), categories)

    def run_pipeline(self, *parts: Reviews) -> Result:
        reviews = convert_to_frame(Reviews.concatenate(parts))
        with tempfile.TemporaryDirectory() as name:
            directory = write_workspace(Path(name), self.scale, reviews=reviews, items=self.categories)
            with open_scored_context(directory) as context:
                calibrate_scores(context)
                return Result(
                    read_published(context, "calibrated_items").rename(index=int),
                    read_published(context, "incident_accounts").user_id.to_numpy(int),
                    read_published(context, "incidents").item_id.to_numpy(int),
                )


def measure_attack(site: Site, before: Result, attack: Attack, direction: int, seeds: int) -> str:
    """Return Σ|score shift| / Σ|mean shift|, the targets within MAX_SHIFT, and the attackers listed."""
    changes, is_listed = [], []
    for seed in range(seeds):
        generator = AttackGenerator(site.reviews, site.scale, seed)
        targets = generator.choose_targets(TARGET_COUNT)
        added = generator.generate_attack(attack, targets, direction)
        after = site.run_pipeline(site.reviews, added)
        changes.append((after.items.loc[targets, COLUMNS] - before.items.loc[targets, COLUMNS]).abs())
        attackers = np.unique(added.users[np.isin(added.items, targets)])
        is_listed += np.isin(attackers, after.listed_users).tolist()
    score, mean = pd.concat(changes).to_numpy().T
    within_count = np.count_nonzero(score <= MAX_SHIFT * mean)
    return f"{score.sum() / mean.sum():.2f} ({within_count}/{len(score)} targets), {np.mean(is_listed):.0%}"


def print_innocent_events(site: Site, before: Result) -> None:
    generator = AttackGenerator(site.reviews, site.scale, seed=0)
    targets, reviews = np.setdiff1d(generator.choose_targets(100), before.flagged_items), site.reviews
    changed = reviews
    for item in targets:
        since_day = np.median(reviews.days[reviews.items == item])
        changed = AttackGenerator(changed, site.scale, item).apply_lasting_change(
            np.array([item]), since_day, -0.4 * (site.scale[1] - site.scale[0])
        )
    events = {
        "a viral moment, new accounts": [reviews, generator.generate_surge(targets, is_hijacked=False)],
        "a sale, existing accounts": [reviews, generator.generate_surge(targets, is_hijacked=True)],
        "a lasting drop by 40% of the scale": [changed],
    }
    for name, parts in events.items():
        after = site.run_pipeline(*parts)
        flagged, trends = (
            np.isin(targets, after.flagged_items).sum(),
            after.items.trend_since[targets].count(),
        )
        print(f"  {name}: of {len(targets)} items, {flagged} have an incident and {trends} a trend")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", nargs="+", type=Path)
    parser.add_argument(
        "--seeds", type=int, default=3, help=f"runs per attack, of {TARGET_COUNT} targets each"
    )
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    arguments = parser.parse_args()
    for directory in arguments.workspaces:
        site = Site.from_workspace(directory)
        before = site.run_pipeline(site.reviews)
        large_items = before.items.index[before.items.n_reviewers >= 15]
        flagged = large_items.isin(before.flagged_items).sum()
        print(f"{directory.name}: {flagged} of {len(large_items):,} items with 15+ reviews have an incident")
        for section, attacks in (("attacks", ATTACKS), ("evasions", EVASIONS)):
            for name, attack in attacks.items() if section in arguments.sections else ():
                down, up = (measure_attack(site, before, attack, sign, arguments.seeds) for sign in (-1, 1))
                print(f"  {name}: down {down} listed; up {up} listed", flush=True)
        if "innocent" in arguments.sections:
            print_innocent_events(site, before)


if __name__ == "__main__":
    main()
