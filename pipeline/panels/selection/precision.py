"""Panels whose ratings say most about an item's quality, once each member's bias and scale are corrected."""

import numpy as np

from pipeline.panels.selection.builder import PanelBuilder
from pipeline.panels.selection.problem import find_top_rows
from pipeline.panels.selection.representative import RaterParameters

CANDIDATE_COUNT = 2_000


def compute_information(raters: RaterParameters) -> np.ndarray:
    """Return each rating's Fisher information about quality, relative to the largest."""
    information = raters.bias_terms[1].astype(float) ** 2 / np.maximum(raters.variance, 1e-12)
    return np.round(information / (information.max() or 1), 9)


def fill_by_information(builder: PanelBuilder, information: np.ndarray) -> None:
    while builder.open_seat_count:
        rows = find_top_rows(np.where(builder.available, information, -np.inf), CANDIDATE_COUNT)
        for row in rows[np.argsort(-information[rows], kind="stable")]:
            if builder.open_seat_count and builder.available[row]:
                builder.try_add_member(row)
