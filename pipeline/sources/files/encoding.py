"""Detects a file's encoding with one call of chardet, and raises an error if the result is unreliable."""

import codecs
import re

from pipeline.sources.files.streams import SourceFile

UTF8 = "utf-8-sig"  # with or without a byte order mark
WESTERN = "cp1252"
CANDIDATE_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "mac-roman", "koi8-r", "cp874"),
    *(f"cp{code_page}" for code_page in range(1250, 1258)),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949"),
)
MIN_CONFIDENCE = 0.01
TIE_RATIO = 0.8  # a candidate with this share of the best confidence is equally plausible
# Windows-1252 is by far the most common code page, so it needs less confidence than the best candidate.
WESTERN_RATIO, WESTERN_MARGIN = 0.5, 0.0035
# Ids and numbers dilute chardet's letter statistics, so it receives only the phrases with non-ASCII bytes.
_NON_ASCII_PHRASE = re.compile(rb"[A-Za-z ]{0,20}[\x80-\xff][\x40-\xff ]*")


def resolve_encoding(file: SourceFile, head: bytes, configured: str | None) -> str:
    """Return the configured or detected codec name for a file that starts with `head`."""
    name = codecs.lookup(configured or ("ascii" if head.isascii() else _detect_encoding(file, head))).name
    return UTF8 if name in ("ascii", "utf-8") else name


def _detect_encoding(file: SourceFile, head: bytes) -> str:
    import chardet  # the import takes 0.1 s

    phrases = list(dict.fromkeys(_NON_ASCII_PHRASE.findall(head)))
    sample = head if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else b"\n".join(phrases)
    if sample is not head and not head.endswith(phrases[-1]):  # otherwise the last character may be cut
        sample += b"\n"
    ranking = chardet.detect_all(sample, ignore_threshold=True, include_encodings=CANDIDATE_ENCODINGS)
    best = codecs.lookup(ranking[0]["encoding"] or "utf-8").name
    if best.startswith("utf"):
        return best  # decoding is strict, and reports the line of an invalid byte

    def find_line(phrase: bytes) -> int:
        return head.count(b"\n", 0, head.index(phrase)) + 1

    invalid_phrases = [phrase for phrase in phrases if "\ufffd" in phrase.decode(errors="replace")]
    if invalid_phrases and 2 * len(invalid_phrases) <= len(phrases):
        cause = "this line is not UTF-8, but most of the file is. Fix the line"
        raise file.build_encoding_error("mixed_encodings", cause, find_line(invalid_phrases[0]), WESTERN)
    confidence = ranking[0]["confidence"]

    def list_candidates(min_confidence: float) -> list[str]:
        return [result["encoding"] or best for result in ranking if result["confidence"] >= min_confidence]

    def decode_sample(names: list[str]) -> set[str]:
        return {sample.decode(name, errors="replace") for name in names}

    if decode_sample([WESTERN]) <= decode_sample(
        list_candidates(WESTERN_RATIO * confidence - WESTERN_MARGIN)
    ):
        return WESTERN
    tied = list_candidates(TIE_RATIO * confidence)
    if len(decode_sample(tied)) > 1 or confidence < MIN_CONFIDENCE:
        cause = f"the text is not UTF-8, and its encoding is uncertain (possibly {' or '.join(tied[:3])})"
        raise file.build_encoding_error("uncertain_encoding", cause, find_line(phrases[0]), best)
    return best
