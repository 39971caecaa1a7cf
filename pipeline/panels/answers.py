"""Reads the ratings that a panel's members gave, and estimates the crowd's rating from them."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pipeline.common.errors import UsageError
from pipeline.config.panels import PanelRequest
from pipeline.panels.constraints import build_pool
from pipeline.panels.estimation import QualityPrior, RatingEstimate, estimate_crowd_means
from pipeline.panels.population import Population
from pipeline.panels.selectors import split_buckets_at_ranges

MAX_BYTES = 10_000_000
COLUMNS = ("user_id", "rating")


def read_answers(path: Path) -> dict[str, float]:
    """Read a CSV file with the columns user_id and rating. A row without a rating is skipped."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} exceeds the limit of 10 MB.", code="file_too_large", path=path)
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        delimiter = max(",;\t", key=lines[0].count) if lines else ","
        reader = csv.DictReader(lines, delimiter=delimiter, restval="")
        rows = [(reader.line_num, row) for row in reader]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        message = f"Cannot read {path} as CSV in UTF-8: {getattr(error, 'strerror', error)}."
        raise UsageError(message, code="unreadable_file", path=path) from None
    if missing := [column for column in COLUMNS if column not in (reader.fieldnames or ())]:
        message = f"{path} has no column {missing[0]}. Its header must name user_id and rating."
        raise UsageError(message, code="missing_column", path=path, key=missing[0])
    answers = {}
    for line, row in rows:
        user_id, text = row["user_id"].strip(), row["rating"].strip()
        if not text:
            continue
        if user_id in answers:
            message = f"{path}, line {line}: {user_id!r} has a second rating. Keep one."
            raise UsageError(message, code="duplicate_answer", path=path, line=line, value=user_id)
        try:
            answers[user_id] = float(text.replace(",", "."))
        except ValueError:
            message = f"{path}, line {line}: the rating {text!r} is not a number."
            raise UsageError(message, code="invalid_rating", path=path, line=line, value=text) from None
    return answers


def estimate_rating(
    population: Population, prior: QualityPrior, request: PanelRequest, answers: Mapping[str, float]
) -> RatingEstimate:
    """The crowd is the people who answered, and those who pass the filters of `request`."""
    assert population.raters, "derived profiles have rater parameters"
    if not answers:
        raise UsageError("There are no ratings. Give at least one.", code="no_answers")
    low, high = prior.scale
    rows = []
    for user_id, rating in answers.items():
        # The panel's CSV escapes an id that a spreadsheet would evaluate.
        row = population.find_row(user_id)
        if (row := population.find_row(user_id.removeprefix("'")) if row is None else row) is None:
            message = f"{user_id!r} has no reviews, so their bias is unknown. Check the id, or remove it."
            raise UsageError(message, code="unknown_member", value=user_id)
        if not low <= rating <= high:
            message = f"The rating {rating:g} of {user_id!r} is outside the scale {low:g} to {high:g}."
            raise UsageError(message, code="invalid_rating", value=rating)
        rows.append(row)
    # Under this objective, an item restricts the pool to the reviewers of its categories.
    pool = build_pool(
        *split_buckets_at_ranges(population, request.model_copy(update={"objective": "precision"}))
    )
    crowd, ratings = np.union1d(np.flatnonzero(pool.mask), rows), np.array([list(answers.values())], float)
    [estimate], [lower], [upper] = estimate_crowd_means(
        population.raters.take_rows(crowd),
        prior,
        pool.item_properties,
        np.searchsorted(crowd, [rows]),
        ratings,
    ).tolist()
    return RatingEstimate(estimate, lower, upper, float(ratings.mean()), len(rows), len(crowd))
