"""An item's topics: the frequent phrases of its reviews, without those that any review might use."""

import re

import numpy as np

MAX_TOPICS = 20
MIN_WORD_LENGTH = 3
# A topic is at least this many times as common in the item's reviews as in those of other items.
MIN_LIFT = 2


def find_topics(texts: list[str], other_texts: list[str]) -> tuple[list[str], np.ndarray]:
    """Return the topics, most frequent first, and a boolean texts × topics matrix of their occurrences.

    A topic is a word or word pair that two or more `texts` use. `other_texts` review other items.
    """
    if not any(map(_extract_phrases, texts)):
        return [], np.zeros((len(texts), 0), dtype=bool)
    from sklearn.feature_extraction.text import CountVectorizer  # slow to import

    vectorizer = CountVectorizer(analyzer=_extract_phrases, binary=True)
    occurrences = vectorizer.fit_transform(texts)
    counts = np.asarray(occurrences.sum(axis=0)).ravel()
    other_shares = np.asarray(vectorizer.transform(["", *other_texts]).sum(axis=0)).ravel() / max(
        1, len(other_texts)
    )
    is_topic = (counts > 1) & (counts / sum(map(bool, texts)) >= MIN_LIFT * other_shares)
    order = np.argsort(-counts, kind="stable")
    indices = order[is_topic[order]][:MAX_TOPICS]
    return vectorizer.get_feature_names_out()[indices].tolist(), occurrences[:, indices].toarray() > 0


def _extract_phrases(text: str) -> list[str]:
    """Return the content words of `text`, and each pair of them that is adjacent within a clause."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    phrases, previous = [], ""
    for token in re.findall(r"\w+(?:['’]\w+)?|[^\w\s]", text.casefold()):
        is_content = token.isalpha() and len(token) >= MIN_WORD_LENGTH and token not in ENGLISH_STOP_WORDS
        if is_content:
            phrases += [token, f"{previous} {token}"] if previous else [token]
        previous = token if is_content else ""
    return phrases
