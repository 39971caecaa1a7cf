"""Finds the main categories, and which of them and of their children each label falls under."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from pipeline.common.errors import RunError

LEVEL_SEPARATOR = "\x1f"
MAX_DEPTH = 32

# A category is its path, folded. "Accessories" under two parents is then two categories.
Category = tuple[str, ...]


@dataclass(frozen=True)
class Taxonomy:
    paired: bool  # there is no hierarchy, so pairs of categories are the sub-categories
    names: list[str]  # by key; the main categories come first
    placements: list[tuple[str, int, int | None]]  # label, main category, and its child if any
    lineage: list[tuple[str, int]]  # label, and each category that it falls under
    unplaced: list[str]  # categories of items that the given hierarchy does not mention


def build_taxonomy(labels: Mapping[str, int], edges: Iterable[tuple[str, str | None]]) -> Taxonomy:
    """`labels` counts the items of each label, and `edges` are the given (category, parent) rows."""
    parents: dict[Category, set[Category]] = defaultdict(set)
    spellings: dict[Category, Counter[str]] = defaultdict(Counter)

    def add_path(path: list[str], n_items: int) -> Category:
        category = tuple("".join(level.split()).casefold() for level in path)
        spellings[category][path[-1]] += n_items
        parents[category].update([add_path(path[:-1], n_items)] if len(path) > 1 else [])
        return category

    for child, parent in edges:
        parents[add_path([child], 0)].update([add_path([parent], 0)] if parent is not None else [])
    given = set(parents)
    category_of = {label: add_path(_split_levels(label), n_items) for label, n_items in labels.items()}
    name = {category: min(counts, key=lambda s: (-counts[s], s)) for category, counts in spellings.items()}

    ancestors = _find_ancestors(parents, name)
    mains = _find_main_categories(parents)
    used = {
        category
        for label in labels
        for category in ancestors[category_of[label]]
        if ancestors[category] & mains
    }
    order = sorted(used, key=lambda category: (category not in mains, name[category], category))
    key = {category: index for index, category in enumerate(order)}

    placements: list[tuple[str, int, int | None]] = []
    for label, category in category_of.items():
        above = ancestors[category]
        placements += [(label, key[main], None) for main in above & mains]
        placements += [(label, key[main], key[sub]) for sub in above for main in parents[sub] & mains]
    return Taxonomy(
        paired=not any(parents.values()),
        names=[name[category] for category in order],
        placements=placements,
        lineage=[(label, key[above]) for label in labels for above in ancestors[category_of[label]] & used],
        unplaced=sorted(name[c] for c in used if given and c not in given and not parents[c]),
    )


def _split_levels(label: str) -> list[str]:
    levels = label.split(LEVEL_SEPARATOR)
    if len(levels) > MAX_DEPTH:
        raise _build_depth_error(levels[-1])
    return levels


def _find_main_categories(parents: Mapping[Category, set[Category]]) -> set[Category]:
    """The top categories or, under a single root, its children."""
    tops = {category for category, above in parents.items() if not above}
    children = {category for category, above in parents.items() if above & tops}
    return children if len(tops) == 1 and children else tops


def _find_ancestors(
    parents: Mapping[Category, set[Category]], name: Mapping[Category, str]
) -> dict[Category, set[Category]]:
    """Each category with all that are above it."""
    ancestors: dict[Category, set[Category]] = {}
    depth: dict[Category, int] = {}
    try:
        for category in TopologicalSorter(parents).static_order():
            depth[category] = 1 + max((depth[parent] for parent in parents[category]), default=0)
            if depth[category] > MAX_DEPTH:
                raise _build_depth_error(name[category])
            ancestors[category] = {category}.union(*(ancestors[parent] for parent in parents[category]))
    except CycleError as error:
        cycle = " > ".join(name[category] for category in error.args[1])
        raise RunError(f"The hierarchy has a cycle: {cycle}. Remove one of these parent links.") from None
    return ancestors


def _build_depth_error(category: str) -> RunError:
    return RunError(f"The category {category!r} is more than {MAX_DEPTH} levels deep. Flatten the hierarchy.")
