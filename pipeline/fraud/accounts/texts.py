"""Near-duplicate review texts across accounts, by MinHash over shingles of about three words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pipeline.common.arrays import find_run_starts
from pipeline.fraud.accounts.hashing import mix_bits

# Lengths are in bytes of UTF-8, which keeps them comparable between alphabets and ideographs.
MIN_TEXT_BYTES = 60  # independent reviewers often write the same shorter text
DISTINCTIVE_TEXT_BYTES = 120
SHINGLE_BYTES = 16
SIGNATURE_SIZE, MIN_AGREEMENT = 12, 6
# Below MIN_AGREEMENT, so that a collision of two 32-bit hashes cannot make two repetitive texts agree.
PERMUTATIONS_PER_HASH = 4
MIN_STOCK_ITEMS = 20
ORIGINAL_LEAD_DAYS = 7
MIN_CAMPAIGN_ACCOUNTS = 3

_MULTIPLIERS = (mix_bits(np.arange(1, SIGNATURE_SIZE + 1, dtype=np.uint64)) >> 32).astype(np.uint32) | 1
# Lower-cases ASCII letters and maps other ASCII symbols to 0.
_BYTE_MAP = bytes(b if b >= 0x80 else ord(chr(b).lower()) * chr(b).isalnum() for b in range(256))


@dataclass(frozen=True)
class TextSignatures:
    """Per review with a text of at least MIN_TEXT_BYTES."""

    user_keys: np.ndarray
    item_keys: np.ndarray
    days: np.ndarray
    is_distinctive: np.ndarray
    signatures: np.ndarray  # reviews × SIGNATURE_SIZE


@dataclass(frozen=True)
class TextDuplicates:
    """Per account that repeats another account's text."""

    user_keys: np.ndarray
    text_count: np.ndarray
    other_account_count: np.ndarray  # of its most widely shared text
    is_conclusive: np.ndarray


def sign_texts(
    user_keys: np.ndarray, item_keys: np.ndarray, days: np.ndarray, texts: pa.LargeStringArray
) -> TextSignatures:
    """Compute MinHash signatures that ignore case, spacing and ASCII punctuation."""
    content, offsets = _normalize_texts(texts)
    lengths = np.diff(offsets)
    # A shingle starts at each word, and at each character of scripts that do not separate words.
    is_start = content >= 0xE0
    is_start[1:] |= content[:-1] == 0
    is_start[offsets[:-1][lengths > 0]] = True
    starts = np.flatnonzero(is_start)
    limits = np.where(lengths >= MIN_TEXT_BYTES, offsets[1:] - SHINGLE_BYTES, -1)
    starts = starts[starts <= np.repeat(limits, np.diff(np.searchsorted(starts, offsets)))]

    words = np.ndarray(max(len(content) - 7, 0), "<u8", content, strides=(1,))  # 8 bytes from each position
    hashes = mix_bits(words[starts]) + words[starts + 8]
    is_signed = lengths >= MIN_TEXT_BYTES
    first_shingles = np.searchsorted(starts, offsets[:-1][is_signed])
    signatures = np.empty((len(first_shingles), SIGNATURE_SIZE), np.uint16)
    for index, multiplier in enumerate(_MULTIPLIERS):
        if index % PERMUTATIONS_PER_HASH == 0:
            hashes = mix_bits(hashes)
            short_hashes = (hashes >> 32).astype(np.uint32)
        minimums = np.minimum.reduceat(short_hashes * multiplier, first_shingles)
        signatures[:, index] = minimums * multiplier >> 16  # depends on all 32 bits
    return TextSignatures(
        user_keys[is_signed],
        item_keys[is_signed],
        days[is_signed].astype(np.float32),
        lengths[is_signed] >= DISTINCTIVE_TEXT_BYTES,
        signatures,
    )


def find_text_duplicates(texts: TextSignatures) -> TextDuplicates:
    reviews, clusters = _cluster_signatures(texts.signatures)
    users, items, days = texts.user_keys[reviews], texts.item_keys[reviews], texts.days[reviews]
    account_counts, item_counts = _count_distinct(clusters, users), _count_distinct(clusters, items)

    # Boilerplate, such as a site's placeholder or a disclosure, is spread over accounts and items alike.
    site_item_count = np.count_nonzero(np.bincount(texts.item_keys))
    stock_item_count = np.clip(site_item_count // 2, MIN_STOCK_ITEMS // 4, MIN_STOCK_ITEMS)
    is_stock = (item_counts >= stock_item_count) & (account_counts >= MIN_STOCK_ITEMS)
    is_copy = ((account_counts > 1) & ~is_stock)[clusters] & ~_mark_originals(clusters, users, days)

    has_common_item = item_counts < _count_distinct(clusters, users.astype(np.int64) << 32 | items)
    is_campaign = (account_counts >= MIN_CAMPAIGN_ACCOUNTS)[clusters] & (
        texts.is_distinctive[reviews] | has_common_item[clusters]
    )
    keys, authors = np.unique(users[is_copy], return_inverse=True)
    text_counts = _count_distinct(authors, clusters[is_copy])
    other_counts, is_conclusive = np.zeros(len(keys), np.int64), text_counts > 1
    np.maximum.at(other_counts, authors, account_counts[clusters[is_copy]] - 1)
    is_conclusive[authors[is_campaign[is_copy]]] = True
    return TextDuplicates(keys, text_counts, other_counts, is_conclusive)


def _normalize_texts(texts: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes of all texts, with one 0 after each word, and the offsets of the texts."""
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_lower(texts)
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    content = np.frombuffer(data[offsets[0] : offsets[-1]].to_pybytes().translate(_BYTE_MAP), np.uint8)
    offsets = offsets - offsets[0]
    is_dropped = content == 0
    text_starts = offsets[:-1][np.diff(offsets) > 0]
    is_dropped[1:] &= content[:-1] == 0
    is_dropped[text_starts] = content[text_starts] == 0
    return content[~is_dropped], offsets - np.searchsorted(np.flatnonzero(is_dropped), offsets)


def _cluster_signatures(signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the reviews that have a near-duplicate, and a cluster index for each."""
    content_hashes = np.zeros(len(signatures), np.uint64)
    for column in signatures.view(np.uint64).T:
        content_hashes = mix_bits(content_hashes + column)
    order = np.argsort(content_hashes)  # makes the result independent of the order of the rows
    del content_hashes

    edges = []
    for band in signatures.view(np.uint32).T:
        entries = band[order].astype(np.uint64) << 32
        entries |= np.arange(len(order), dtype=np.uint32)
        entries.sort()
        matches = np.flatnonzero((entries[1:] ^ entries[:-1]) >> 32 == 0)
        pairs = order[entries[[matches, matches + 1]].astype(np.uint32)]
        edges.append(pairs[:, (signatures[pairs[0]] == signatures[pairs[1]]).sum(axis=1) >= MIN_AGREEMENT])
    reviews, nodes = np.unique(np.concatenate(edges, axis=1), return_inverse=True)
    graph = coo_array((np.ones(nodes.shape[1], bool), tuple(nodes)), shape=(len(reviews), len(reviews)))
    return reviews, connected_components(graph, directed=False)[1]


def _count_distinct(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, groups))
    return np.bincount(groups[order][find_run_starts(groups[order], values[order])])


def _mark_originals(clusters: np.ndarray, users: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Mark the reviews of an account that posted the text well before any other account."""
    order = np.lexsort((days, clusters))
    earliest = order[find_run_starts(clusters[order])]
    is_first_author = users == users[earliest][clusters]
    second_days = np.full(len(earliest), np.nan, days.dtype)
    np.fmin.at(second_days, clusters[~is_first_author], days[~is_first_author])
    return is_first_author & (second_days - days[earliest] > ORIGINAL_LEAD_DAYS)[clusters]
