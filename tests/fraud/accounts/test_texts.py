import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.fraud.accounts.texts import find_text_duplicates, sign_texts

CAMPAIGN_TEXT = (
    "This blender changed my mornings completely, the motor is whisper quiet and the jug rinses clean "
    "in seconds, so I have already ordered two more for my parents and my sister"
)
PLACEHOLDER = "The reviewer did not write any text for this item and has left only a star rating."


def generate_text(rng, word_count=30):
    return " ".join("".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 8))) for _ in range(word_count))


def sign_rows(rows):
    users, items, days, texts = zip(*rows, strict=True)
    keys = np.array(users, np.int32), np.array(items, np.int32)
    return sign_texts(*keys, np.array(days, float), pa.array(texts, pa.large_string()))


def find_duplicates(rows):
    """`rows` are (user key, item key, day, text). Unrelated texts on 100 items are added."""
    rng = random.Random(0)
    unrelated = [(1000 + index, index % 100, 0, generate_text(rng)) for index in range(300)]
    return pd.DataFrame(vars(find_text_duplicates(sign_rows([*rows, *unrelated])))).set_index("user_keys")


def test_variants_of_one_text_are_conclusive_duplicates():
    variants = [
        CAMPAIGN_TEXT,
        CAMPAIGN_TEXT.upper() + "!!!",
        "Wow...  " + CAMPAIGN_TEXT.replace(",", " -"),
        CAMPAIGN_TEXT.replace("sister", "brother"),
        CAMPAIGN_TEXT.replace("blender", "mixer"),
    ]

    actual = find_duplicates([(user, user, 0, text) for user, text in enumerate(variants)])

    assert list(actual.index) == [0, 1, 2, 3, 4]
    assert actual.is_conclusive.all()
    assert (actual.other_account_count == 4).all()


@pytest.mark.parametrize(
    "text",
    [
        "这款搅拌机彻底改变了我的早晨马达非常安静杯子几秒钟就能冲洗干净我已经给父母又买了两台",
        "Этот блендер полностью изменил моё утро, мотор очень тихий, а кувшин моется за секунды",
    ],
)
def test_duplicates_are_found_in_other_scripts(text):
    actual = find_duplicates([(0, 0, 0, text), (1, 0, 0, text.upper()), (2, 0, 0, text[:-1])])

    assert list(actual.index[actual.is_conclusive]) == [0, 1, 2]


@pytest.mark.parametrize(
    "text", ["Great product", "Great product, fast shipping. Would buy again!", "!" * 200]
)
def test_stock_phrases_are_no_evidence(text):
    assert find_duplicates([(user, 0, 0, text) for user in range(10)]).empty


def test_boilerplate_across_many_items_is_no_evidence():
    assert find_duplicates([(user, user % 40, 0, PLACEHOLDER) for user in range(80)]).empty


def test_large_campaign_on_few_items_is_not_boilerplate():
    actual = find_duplicates([(user, user % 3, 0, PLACEHOLDER) for user in range(80)])

    assert actual.is_conclusive.sum() == 80


def test_reusing_ones_own_text_is_no_evidence():
    assert find_duplicates([(0, item, 0, CAMPAIGN_TEXT) for item in range(5)]).empty


def test_original_author_is_not_blamed_for_later_copies():
    rows = [(0, 0, 100, CAMPAIGN_TEXT), *((user, 0, 200, CAMPAIGN_TEXT) for user in (1, 2, 3))]

    assert list(find_duplicates(rows).index) == [1, 2, 3]


def test_two_accounts_need_two_shared_texts_to_be_conclusive():
    rows = [(user, 0, np.nan, CAMPAIGN_TEXT) for user in (0, 1)]
    second_rows = [(user, 1, np.nan, PLACEHOLDER) for user in (0, 1)]

    assert list(find_duplicates(rows).is_conclusive) == [False, False]
    assert list(find_duplicates(rows + second_rows).is_conclusive) == [True, True]


@settings(max_examples=30)
@given(st.lists(st.text(max_size=90) | st.text("ab .", min_size=70, max_size=200), min_size=1, max_size=6))
def test_signature_depends_only_on_its_own_text(texts):
    rows = [(index, 0, 0, text) for index, text in enumerate(texts)]

    expected = np.concatenate([sign_rows([row]).signatures for row in rows])

    np.testing.assert_array_equal(sign_rows(rows).signatures, expected)


def test_distinct_repetitive_texts_are_not_duplicates():
    """Each text has a single shingle, so all of its signature derives from one hash."""
    rng = random.Random(1)
    rows = [(user, user, 0, f"{rng.getrandbits(128):032x} " * 5) for user in range(2000, 200_000)]

    assert find_duplicates(rows).empty
