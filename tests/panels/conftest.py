import pytest

from pipeline.panels.profiles.file import build_population


@pytest.fixture
def table_1():
    """Table 1 of the PODIUM paper."""
    names = ["avgRating Mexican", "visitFreq Mexican", "avgRating CheapEats", "visitFreq CheapEats"]
    rows = {
        "Alice": (["livesIn Tokyo", "ageGroup 50-64"], [0.75, 0.8, 0.1, 0.5]),
        "Bob": (["livesIn NYC"], [0.8, 0.25, 0.75, 0.85]),
        "Carol": (["livesIn Bali", "ageGroup 25-34"], [None, None, 0.6, 0.25]),
        "David": (["livesIn Paris"], [0.7, 0.75, None, None]),
        "Eve": (["livesIn Tokyo"], [0.25, 0.2, 0.2, 0.2]),
    }
    return {
        person: dict.fromkeys(facts, 1) | dict(zip(names, scores, strict=True))
        for person, (facts, scores) in rows.items()
    }


@pytest.fixture
def paper_population(table_1):
    return build_population(table_1, edges=(0.5,))
