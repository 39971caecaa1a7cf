"""A selected panel. The field names are the keys of the stored JSON and of the web API."""

from dataclasses import dataclass, field
from functools import cached_property

MAX_DISTRIBUTION_BUCKETS = 25


@dataclass(frozen=True)
class PanelMember:
    user_id: str
    groups: list[str]  # the diversified groups first, then by descending weight
    alone: list[str]  # the weighted groups that contain no other member
    adds: int  # the marginal gain: the value that the panel would lose without this member
    seated: bool  # fixed by the request
    replacements: list[str]  # best first; each satisfies the filters and quotas
    tie_break_adds: int = 0  # the same as `adds`, for the tie-break value
    probability: float | None = None  # of being drawn, in a lottery
    weight: float | None = None  # the survey weight: 1 / probability


@dataclass(frozen=True)
class GroupCover:
    name: str
    property: str
    bucket: str
    range: str
    low: float
    size: int  # in the whole population; this is the group's weight
    role: str  # "diversify" (counts in the value), "tie-break" or "ignored"
    members: list[str]  # empty if the group is not covered


@dataclass(frozen=True)
class BucketShare:
    """One bucket of a property's distribution. The bucket "absent" holds those without the property."""

    bucket: str
    range: str
    population: float
    panel: float


@dataclass(frozen=True)
class QuotaSeats:
    group: str
    min: int
    max: int | None
    seats: int


@dataclass(frozen=True)
class BalanceRow:
    group: str
    range: str
    constraint: str | None  # "quota", "match" or None
    seats: int
    population_share: float
    panel_share: float
    weighted_share: float | None  # with a lottery's survey weights


@dataclass(frozen=True)
class LotterySummary:
    """The probabilities are those of the eligible people whom some feasible panel contains."""

    seed: int
    min_probability: float
    max_probability: float
    upper_bound: float  # on min_probability
    unselectable: int  # the number of eligible people whom no feasible panel contains
    effective_size: float  # Kish's effective sample size under the survey weights


@dataclass(frozen=True)
class Panel:
    members: list[str]
    value: int  # the covered weight of the diversified groups, which by default are all groups
    upper_bound: int  # on the value of any panel under the same constraints
    certified_share: float  # value / upper_bound
    optimal: bool  # proven for the value and the tie-break value
    total_weight: int
    tie_break_value: int
    tie_break_weight: int
    objective: str
    expected_miss: float | None  # expected error of a representative panel's mean rating, in rating points
    population: int
    pool: int  # the number of people who pass the filters
    notes: list[str]
    quotas: list[QuotaSeats]
    seats: list[PanelMember]
    groups: list[GroupCover]  # all groups, by role and then by descending weight
    excluded: int = 0  # the number of anonymous reviewers and fraud suspects, who are never selected
    balance: list[BalanceRow] = field(default_factory=list)
    lottery: LotterySummary | None = None

    @cached_property
    def groups_by_name(self) -> dict[str, GroupCover]:
        return {group.name: group for group in self.groups}

    @property
    def covered_share(self) -> float:
        return self.value / self.total_weight if self.total_weight else 1.0

    @property
    def covered(self) -> list[GroupCover]:
        return [group for group in self.groups if group.members and group.role != "ignored"]

    @property
    def uncovered(self) -> list[GroupCover]:
        return [group for group in self.groups if not group.members and group.role != "ignored"]

    def count_groups(self, role: str) -> tuple[int, int]:
        """Return the number of covered groups and the number of all groups that have `role`."""
        groups = [group for group in self.groups if group.role == role]
        return sum(bool(group.members) for group in groups), len(groups)

    def compute_distribution(self, property_name: str) -> list[BucketShare]:
        """Return the shares of a property's buckets, from low to high, or a text column's by frequency."""
        groups = sorted(
            (group for group in self.groups if group.property == property_name),
            key=lambda group: (group.low, -group.size),
        )
        counts = [(group.bucket, group.range, group.size, len(group.members)) for group in groups]
        if len(counts) > MAX_DISTRIBUTION_BUCKETS and not any(group.range for group in groups):
            rare, counts = counts[MAX_DISTRIBUTION_BUCKETS - 1 :], counts[: MAX_DISTRIBUTION_BUCKETS - 1]
            counts.append((f"{len(rare):,} others", "", sum(x[2] for x in rare), sum(x[3] for x in rare)))
        person_total = sum(group.size for group in groups)
        seat_total = len({member for group in groups for member in group.members})
        if person_total < self.population:
            counts.append(("absent", "", self.population - person_total, len(self.members) - seat_total))
        return [
            BucketShare(bucket, range_text, person_count / self.population, seat_count / len(self.members))
            for bucket, range_text, person_count, seat_count in counts
        ]

    def list_top_properties(self, count: int) -> list[str]:
        return list(dict.fromkeys(group.property for group in self.groups if group.role != "ignored"))[:count]
