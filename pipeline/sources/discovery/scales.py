"""Infers the rating scale, and the codes that mean unrated, from the frequency of each rating."""

from collections.abc import Collection, Mapping

from pipeline.sources.discovery.vocabulary import RATING_SCALES, UNRATED_CODES

Scale = tuple[float, float]
RatingCounts = Mapping[float, int]

_COMMON_SCALES: list[Scale] = [(0, 1), (1, 5), (0.5, 5), (0, 5), (1, 10), (0, 10), (0, 100)]
_TRIPADVISOR_SCALE = (10, 50)
_MAX_OUTLIER_SHARE = 0.01
_MIN_RATING_COUNT, _MAX_STEP_COUNT = 200, 21


def infer_scale(counts: RatingCounts, preset_scale: Scale | None) -> tuple[Scale, bool]:
    """Return a scale, and whether the ratings confirm it."""
    total, observed = sum(counts.values()), (min(counts), max(counts))

    def count_outliers(scale: Scale) -> int:
        return sum(count for value, count in counts.items() if not scale[0] <= value <= scale[1])

    common = next(
        (scale for scale in _COMMON_SCALES if count_outliers(scale) <= _MAX_OUTLIER_SHARE * total), None
    )
    if common:  # a rare lowest step is not an outlier
        common = min((scale for scale in _COMMON_SCALES if scale[1] == common[1]), key=count_outliers)
    # Other data sets reuse a preset's column names. Without half stars, the scale does not start at 0.5.
    has_fractions = any(value % 1 for value in counts)
    if preset_scale and not count_outliers(preset_scale) and (preset_scale[0] % 1 == 0 or has_fractions):
        return preset_scale, True
    if observed in (common, _TRIPADVISOR_SCALE):
        return observed, True
    is_discrete = total >= _MIN_RATING_COUNT and 1 < len(counts) <= _MAX_STEP_COUNT and observed[0] <= 1
    if common and not (is_discrete and observed[1] < common[1]):
        reaches_both_ends = common[0] in counts and common[1] in counts
        return ((0, 10) if common == (1, 10) and not reaches_both_ends else common), False
    return (observed if observed[0] < observed[1] else (observed[0] - 1, observed[1])), False


def find_unrated_codes(counts: RatingCounts, scale: Scale | None) -> list[float]:
    """List the values, such as -1 or 99, that lie apart from the ratings or outside a known `scale`."""
    if scale:
        return [code for code in (0, *UNRATED_CODES) if code in counts and not scale[0] <= code <= scale[1]]
    ratings = [value for value in counts if value not in UNRATED_CODES]
    if not ratings or min(ratings) < 0 or max(ratings) < 3:
        return []
    codes: list[float] = [
        code for code in UNRATED_CODES if code in counts and not 0 < code < 5 * max(ratings)
    ]
    # Star widgets start at 1. On ten points, 0 is a popular protest vote, and must dominate to be a code.
    zero_count, other_counts = counts.get(0, 0), [counts[value] for value in ratings if value]
    if 4 < max(ratings) <= 5:
        is_code = zero_count > counts.get(1, 0) and all(value % 1 == 0 for value in ratings)
    else:
        is_code = max(ratings) == 10 and zero_count > 0.5 * sum(other_counts) and not codes
    return [0, *codes] if is_code else codes


def match_rating_words(words: Collection[str]) -> dict[str, int]:
    """Return the first known verbal scale that has all `words`, or an empty dict."""
    for first_value, scale_words in RATING_SCALES:
        if words and {word.lower() for word in words} <= set(scale_words):
            return {word: value for value, word in enumerate(scale_words, first_value)}
    return {}
