"""The maximin lottery beside sortition-algorithms, on synthetic pools of volunteers.

sortition-algorithms is not a dependency: install it in a separate environment, or pass --no-peer.
Times are CPU seconds from the people's features to a drawn panel; the peer's stop before its draw.
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np

from pipeline.panels.memberships import Memberships
from pipeline.panels.selection.lottery.maximin import build_lottery
from pipeline.panels.selection.problem import Problem
from pipeline.panels.selection.quotas import Quotas

VALUE_COUNTS = (2, 5, 4, 3, 6, 2, 3)  # of each feature


@dataclass(frozen=True)
class Instance:
    features: np.ndarray  # features × people
    limits: list[tuple[int, int, int, int]]  # feature, value, minimum, maximum
    households: np.ndarray | None
    size: int


def generate_instance(person_count: int, size: int, feature_count: int, has_households: bool) -> Instance:
    """Volunteers are a skewed sample of the population, whose shares the quotas match to within a seat."""
    rng = np.random.default_rng([person_count, size, feature_count])
    features, limits = [], []
    for feature, value_count in enumerate(VALUE_COUNTS[:feature_count]):
        shares = rng.dirichlet(np.full(value_count, 8))
        volunteer_shares = shares * rng.lognormal(0, 0.35, value_count)
        features.append(rng.choice(value_count, person_count, p=volunteer_shares / volunteer_shares.sum()))
        limits += [(feature, value, int(seats), int(seats) + 1) for value, seats in enumerate(shares * size)]
    households = rng.integers(2 * person_count, size=person_count) if has_households else None
    return Instance(np.array(features), limits, households, size)


def run_lottery(instance: Instance) -> tuple[float, float]:
    """Return the smallest probability and its upper bound."""
    person_count = instance.features.shape[1]
    masks = [(instance.features[feature] == value, *counts) for feature, value, *counts in instance.limits]
    memberships = Memberships(np.zeros(person_count + 1, np.int64), np.zeros(0, np.uint16), 0)
    everyone, weights = np.ones(person_count, dtype=bool), np.zeros(0)
    quotas = Quotas.from_masks(person_count, masks)
    lottery = build_lottery(
        Problem(
            memberships, instance.size, weights, weights, everyone, everyone, [], quotas, instance.households
        )
    )
    members = lottery.draw_members(seed=0)
    assert quotas.check_totals(quotas.count_by_class(members) @ quotas.incidence)
    return lottery.probabilities[lottery.probabilities > 0].min(), lottery.upper_bound


def run_peer(instance: Instance) -> float:
    """Return the smallest probability."""
    from sortition_algorithms.committee_generation.maximin import find_distribution_maximin
    from sortition_algorithms.features import read_in_features
    from sortition_algorithms.people import read_in_people
    from sortition_algorithms.settings import Settings

    header = ["feature", "value", "min", "max"]
    rows = [dict(zip(header, map(str, limit), strict=True)) for limit in instance.limits]
    features, *_ = read_in_features(header, rows, instance.size)
    person_count = instance.features.shape[1]
    columns = {"id": range(person_count), **{str(index): x for index, x in enumerate(instance.features)}}
    columns["address"] = range(person_count) if instance.households is None else instance.households
    rows = [dict(zip(columns, map(str, row), strict=True)) for row in zip(*columns.values(), strict=True)]
    people, _ = read_in_people(list(columns), rows, features, Settings("id", ["address"]))
    address_columns = [] if instance.households is None else ["address"]
    panels, weights, _ = find_distribution_maximin(features, people, instance.size, address_columns)
    probabilities = np.zeros(person_count)
    for panel, weight in zip(panels, weights, strict=True):
        probabilities[list(map(int, panel))] += weight
    return probabilities[probabilities > 0].min()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        default=["100,15,4", "200,30,5", "200,30,5,h", "400,40,7", "1000000,100,5", "1000000,1000,7"],
        help="PEOPLE,SEATS,FEATURES, and ',h' for households",
    )
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--max-peer-people", type=int, default=2_000)
    options = parser.parse_args()
    print("| case | seconds | minimum | bound | peer's seconds | peer's minimum | ratio of minima |")
    print("|---" * 7 + "|")
    for case in options.cases:
        person_count, size, feature_count = map(int, case.split(",")[:3])
        instance = generate_instance(person_count, size, feature_count, case.endswith(",h"))
        start = time.process_time()
        minimum, bound = run_lottery(instance)
        seconds = time.process_time() - start
        cells = [case, f"{seconds:.2f}", f"{minimum:.4g}", f"{bound:.4g}", "", "", ""]
        if not options.no_peer and person_count <= options.max_peer_people:
            start = time.process_time()
            peer_minimum = run_peer(instance)
            peer_seconds = time.process_time() - start
            cells[4:] = [
                f"{peer_seconds:.1f} ({peer_seconds / seconds:.0f}x)",
                f"{peer_minimum:.4g}",
                f"{minimum / peer_minimum:.4f}",
            ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
