"""Word search that ignores case, accents and punctuation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.base import Engine
from pipeline.views.base import View
from pipeline.views.source import get_or_load

# Lower-case letters that Unicode does not decompose.
TRANSLITERATIONS = {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ı": "i",
    "ς": "σ",
}
MIN_JOINED_LENGTH = 6  # a word this long also matches across spaces: "spiderman" finds "Spider Man"
MAX_QUERY_LENGTH = 200
ID_MATCH, TITLE_MATCH, SHORT_TITLE_MATCH, WORD_MATCH, SUBSTRING_MATCH = range(5)


def normalize_texts(texts: pa.Array) -> pa.Array:
    """Return lower-case words without accents or apostrophes, separated by single spaces."""
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKD"))
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        for letter, replacement in TRANSLITERATIONS.items():
            texts = pc.replace_substring(texts, letter, replacement)
    texts = pc.replace_substring_regex(texts, r"[\x{300}-\x{36f}'’‘ʼ`]", "")
    return pc.utf8_trim(pc.replace_substring_regex(texts, r"[^\pL\pM\pN]+", " "), " ")


class ItemName(View):
    item_id: str
    title: str | None


@dataclass(frozen=True)
class ItemIndex:
    """The items' normalized texts. `joined_*` have no spaces, and a short title has no year or article."""

    item_keys: np.ndarray
    item_ids: pa.Array
    titles: pa.Array
    raw_texts: pa.Array
    texts: pa.Array
    joined_texts: pa.Array
    joined_titles: pa.Array
    joined_short_titles: pa.Array

    @classmethod
    def from_table(cls, items: pa.Table) -> Self:
        raw_texts = items["text"].combine_chunks()
        texts = normalize_texts(raw_texts)
        titles = pc.replace_substring_regex(items["title"].combine_chunks(), r"(\s+\([^()]*\))+\s*$", "")
        titles = pc.replace_substring_regex(titles, r"(?i)^(.*), (the|an?)$", r"\2 \1")
        titles = normalize_texts(titles)
        return cls(
            items["item_key"].to_numpy(),
            items["item_id"].combine_chunks(),
            items["title"].combine_chunks(),
            raw_texts,
            texts,
            _remove_spaces(texts),
            _remove_spaces(titles),
            _remove_spaces(pc.replace_substring_regex(titles, "^(the|an?) ", "")),
        )

    def find_matches(self, query: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys of the items that contain every word of `query`, and the rank of each match."""
        indices, ranks = self._find_indices(query)
        return self.item_keys[indices], ranks

    def _find_indices(self, query: str) -> tuple[np.ndarray, np.ndarray]:
        words = normalize_texts(pa.array([query]))[0].as_py().split()
        if words:
            is_match = np.logical_and.reduce([self._match_word(word) for word in words])
        else:  # only punctuation or symbols
            is_match = _to_mask(pc.match_substring(self.raw_texts, query))
        joined_query = "".join(words) or " "
        is_exact = [
            _to_mask(pc.equal(self.item_ids, query)),
            _to_mask(pc.equal(self.joined_titles, joined_query)),
            _to_mask(pc.equal(self.joined_short_titles, joined_query)),
        ]
        indices = np.flatnonzero(np.logical_or.reduce([is_match, *is_exact]))
        has_phrase = pc.match_substring_regex(self.texts.take(indices), f"(^| ){' ?'.join(words)}( |$)")
        ranks = np.select(
            [*(mask[indices] for mask in is_exact), _to_mask(has_phrase)],
            [ID_MATCH, TITLE_MATCH, SHORT_TITLE_MATCH, WORD_MATCH],
            SUBSTRING_MATCH,
        )
        return indices, ranks

    def find_best_names(self, query: str, count: int) -> list[ItemName]:
        indices, ranks = self._find_indices(query[:MAX_QUERY_LENGTH])
        best = indices[np.argsort(ranks, kind="stable")[:count]]
        pairs = zip(self.item_ids.take(best).to_pylist(), self.titles.take(best).to_pylist(), strict=True)
        return [
            ItemName(item_id=item_id, title=None if title == item_id else title) for item_id, title in pairs
        ]

    def _match_word(self, word: str) -> np.ndarray:
        texts = self.joined_texts if len(word) >= MIN_JOINED_LENGTH else self.texts
        return _to_mask(pc.match_substring(texts, word))


def get_item_index(tables: Engine, *, unreviewed: bool = False) -> ItemIndex:
    name = "views/unreviewed_search_texts" if unreviewed else "views/search_texts"
    return get_or_load(tables, name, lambda: ItemIndex.from_table(tables.fetch_arrow(name)))


def _remove_spaces(texts: pa.Array) -> pa.Array:
    return pc.replace_substring(texts, " ", "")


def _to_mask(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)
