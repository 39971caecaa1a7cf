"""Times every command, page and Python function. Each module yields the named calls of one interface."""

from collections.abc import Callable, Iterator

type Calls = Iterator[tuple[str, Callable[[], object]]]
