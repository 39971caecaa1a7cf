"""Category names in filters."""

from difflib import get_close_matches

from pipeline.common.errors import NotFoundError
from pipeline.engine.base import Engine


def list_categories(tables: Engine) -> list[str]:
    """Return the main categories' names, sorted."""
    return sorted(tables.read_table("main_categories")["category"].to_pylist(), key=str.casefold)


def find_category_key(tables: Engine, name: str | None, *, main_only: bool = False) -> int | None:
    """Return the key of the category `name`. Case is ignored unless it distinguishes two categories."""
    if name is None:
        return None
    table = tables.read_table("main_categories" if main_only else "category_names")
    keys = dict(zip(table["category"].to_pylist(), table["category_key"].to_pylist(), strict=True))
    names = {category.casefold(): category for category in keys}
    if (category := name if name in keys else names.get(name.strip().casefold())) is not None:
        return keys[category]
    suggestions = [names[match] for match in get_close_matches(name.casefold(), names)]
    if suggestions:
        hint = f"Did you mean {' or '.join(map(repr, suggestions))}?"
    else:
        hint = f"Some that exist: {', '.join(map(repr, sorted(keys)[:10]))}." if keys else "No item has one."
    raise NotFoundError(
        f"There is no {'main ' * main_only}category {name!r}. {hint}",
        code="category_not_found",
        key="category",
        value=name,
    )
