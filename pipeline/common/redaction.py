"""Finds ids in free text. An id matches as a whole token: `1` occurs in "by 1." and not in "15" or "1.5"."""

import re
from collections.abc import Iterable

REDACTED = "[erased]"


def compile_id_pattern(ids: Iterable[str]) -> re.Pattern[str]:
    alternatives = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?<!\d[.:-](?=\d))(?:{alternatives})(?!\w)(?!(?<=\d)[.:-]\d)")


def redact_ids(text: str, ids: Iterable[str]) -> str:
    return compile_id_pattern(ids).sub(REDACTED, text)
