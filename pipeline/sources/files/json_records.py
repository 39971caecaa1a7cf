"""Streams the records of JSON that is not JSON Lines: arrays, envelopes and indented objects."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import ijson

from pipeline.common.errors import RunError
from pipeline.sources.files.streams import BLOCK_CHARACTERS, MAX_LINE_BYTES, SourceFile, open_text

KeyPath = tuple[str, ...]

MAX_KEY_DEPTH = 4
_SAMPLED_EVENTS = 20_000
_NAN_VALUE = re.compile(r'(?<!\\)(": ?)NaN')  # Python's json module writes it, but it is not JSON


def read_records(file: SourceFile, encoding: str, prefix: str) -> Iterator[tuple[int, object]]:
    """Yield the first line and the value of each element at the ijson `prefix`, such as "reviews.item"."""
    builder, start_line, start_offset = None, 0, 0
    for line, offset, (event_prefix, event, value) in _parse_events(file, encoding):
        if builder is None:
            if event_prefix != prefix:
                continue
            builder, start_line, start_offset = ijson.ObjectBuilder(), line, offset
        elif offset - start_offset > MAX_LINE_BYTES:
            raise file.build_line_length_error(start_line)
        builder.event(event, value)
        if event_prefix == prefix and event not in ("start_map", "start_array", "map_key"):
            yield start_line, builder.value
            builder = None


def find_record_arrays(file: SourceFile, encoding: str) -> list[str]:
    """List the dotted paths of the arrays of objects near the start of the file."""
    paths: dict[str, None] = {}
    with suppress(RunError):  # reading the records reports it
        for _, _, (prefix, event, _) in islice(_parse_events(file, encoding), _SAMPLED_EVENTS):
            if event == "start_map" and prefix.endswith(".item"):
                paths[prefix.removesuffix(".item").removeprefix("item.")] = None
    return [path for path in paths if ".item." not in path]


def collect_key_paths(records: Iterable[object]) -> list[KeyPath]:
    """List the paths of the values that are not objects, in order of first occurrence."""
    paths = dict.fromkeys(path for record in records for path in _iterate_key_paths(record, ()))
    parents = {path[:length] for path in paths for length in range(len(path))}
    return [path for path in paths if path and path not in parents]  # a parent may be null in some records


def _iterate_key_paths(value: object, path: KeyPath) -> Iterator[KeyPath]:
    if not isinstance(value, dict) or len(path) == MAX_KEY_DEPTH:
        yield path
        return
    for key, child in value.items():
        yield from _iterate_key_paths(child, (*path, key.encode(errors="replace").decode()))


def _parse_events(file: SourceFile, encoding: str) -> Iterator[tuple[int, int, tuple[str, str, object]]]:
    """Yield each ijson event with its line number and the number of bytes read so far."""
    events = ijson.sendable_list()
    parser = ijson.parse_coro(events, multiple_values=True)
    line, offset, last_event_offset = 1, 0, 0
    with open_text(file, encoding) as text:
        try:
            while chunk := text.readline(BLOCK_CHARACTERS):
                for _ in range(len('": NaN')):  # do not end the chunk inside _NAN_VALUE
                    chunk += text.read(1) if chunk[-1] in '\\": Na' else ""
                content = _NAN_VALUE.sub(r"\1null", chunk).encode()
                parser.send(content)
                offset += len(content)
                if offset - last_event_offset > MAX_LINE_BYTES:
                    raise file.build_line_length_error(line)
                last_event_offset = offset if events else last_event_offset
                yield from ((line, offset, event) for event in events)
                events.clear()
                line += chunk.endswith("\n")
            parser.close()
        except ijson.JSONError:
            message = "the JSON is truncated or malformed. Export it again, preferably as JSON Lines."
            raise file.build_error("malformed_json", message, line=line) from None
        finally:
            with suppress(ijson.JSONError):
                parser.close()
