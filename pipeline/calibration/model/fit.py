"""Fits the rating model iteratively: item parameters are sent to each batch, and its sums are reduced."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc, ndtri

from pipeline.calibration.model.coreview_features import compute_coreview_features
from pipeline.calibration.model.items import EPSILON, ItemFeatures, ItemPosterior
from pipeline.calibration.model.prior import AffineCorrection, Prior, update_prior
from pipeline.calibration.model.reviewers import ReviewerPosterior
from pipeline.calibration.model.standardization import Standardizer
from pipeline.fraud.weights import MIN_WEIGHT
from pipeline.scores.ratings import RatingDataset, ReviewerBatch, Scale

COVERAGE = 0.9
SIGNIFICANCE_LEVEL = 0.05
COREVIEW_ITERATION = 2  # computed once: recomputing them in each iteration would create a feedback loop
MIN_ITERATIONS, MAX_ITERATIONS = 5, 20
CONVERGENCE_TOLERANCE = 0.05  # the RMS step of the qualities, in standard errors


@dataclass(frozen=True)
class RatingModel:
    counts: np.ndarray  # the sum of the review weights of each item
    sums: np.ndarray  # of those ratings, in standard units
    squares: np.ndarray
    standardizer: Standardizer
    prior: Prior
    correction: AffineCorrection
    item_posterior: ItemPosterior
    iterations: int

    @cached_property
    def scores(self) -> np.ndarray:
        return self.standardizer.unstandardize_ratings(self.item_posterior.mean)

    def get_item_columns(self) -> dict[str, np.ndarray]:
        """Return columns indexed by item key, on the rating scale."""
        item_posterior, correction = self.item_posterior, self.correction
        shared = correction.offset_variance + item_posterior.mean**2 * correction.scale_factor_variance
        margin = ndtri((1 + COVERAGE) / 2) * np.sqrt(
            item_posterior.compute_error_variance(self.counts) + shared
        )
        center = self.standardizer.standardize_ratings(self.scores)  # within the scale
        return {
            "score": self.scores,
            "score_low": self.standardizer.unstandardize_ratings(center - margin),
            "score_high": self.standardizer.unstandardize_ratings(center + margin),
            "prior_score": self.standardizer.unstandardize_ratings(item_posterior.prior_mean),
            "prior_deviation": np.full(len(margin), self.summarize_fit()["quality_deviation"]),
            "n_counted": self.counts,
        }

    def has_distinguishable_items(self) -> bool:
        """Whether item means differ beyond chance, by one-way ANOVA. If not, a ranking is noise."""
        counts, sums = self.counts[self.counts > 0], self.sums[self.counts > 0]
        explained = sums @ (sums / counts)
        between, within = explained - sums.sum() ** 2 / counts.sum(), self.squares.sum() - explained
        between_df, within_df = len(counts) - 1, counts.sum() - len(counts)
        if min(between_df, within_df) < 1 or between < EPSILON:
            return False
        statistic = between / between_df / max(within / within_df, EPSILON)
        return bool(fdtrc(between_df, within_df, statistic) < SIGNIFICANCE_LEVEL)

    def summarize_fit(self) -> dict[str, float]:
        """Return the fitted hyperparameters, with standard deviations in rating points."""
        noise = self.standardizer.deviation * np.exp(self.prior.log_noise[0] / 2)
        return {
            "sweeps": self.iterations,
            "distinguishable": self.has_distinguishable_items(),
            "mean_rating": float(self.standardizer.mean),
            "typical_noise": float(noise),
            "bias_deviation": float(noise * self.prior.bias_variance**0.5),
            "quality_deviation": float(
                self.standardizer.deviation * self.item_posterior.quality_variance**0.5
            ),
        }

    def compute_posterior(self, batch: ReviewerBatch) -> ReviewerPosterior:
        return ReviewerPosterior(batch, self.standardizer, self.prior, self.item_posterior)

    def get_reviewer_columns(self, posterior: ReviewerPosterior) -> dict[str, np.ndarray]:
        """Return the columns of one batch, with bias and noise in rating points."""
        noise = self.standardizer.deviation / np.sqrt(posterior.precision)
        return {
            "user_key": posterior.batch.keys,
            "bias": self.standardizer.deviation * posterior.bias,
            "bias_error": noise * np.sqrt(posterior.var_bias),
            "scale": posterior.scale,
            "noise": noise,
            "trust": np.where(posterior.batch.trust > MIN_WEIGHT, posterior.batch.trust, 0),
        }


def fit_model(dataset: RatingDataset, scale: Scale, categories: csr_array | None = None) -> RatingModel:
    """`categories` is an items × categories indicator matrix. `dataset` must have at least one review."""
    standardizer = Standardizer.from_dataset(dataset, scale)
    counts, sums, squares = dataset.sum_batches(
        partial(_sum_item_moments, standardizer=standardizer, n_items=dataset.n_items)
    )
    item_posterior = ItemPosterior.create_initial(counts, sums)
    prior, reviewed = Prior.create_initial(standardizer), counts > 0
    popularity = np.log(np.maximum(counts, 1))
    categories = csr_array((dataset.n_items, 0)) if categories is None else categories
    item_features = ItemFeatures.from_categories(categories, reviewed).add_feature(popularity, reviewed)

    for iteration in range(1, MAX_ITERATIONS + 1):
        before = item_posterior.mean
        prior, correction, item_posterior = _run_iteration(
            dataset, standardizer, prior, item_posterior, item_features
        )
        if iteration == COREVIEW_ITERATION:
            for coreview_feature in compute_coreview_features(
                dataset, np.column_stack([popularity, item_posterior.mean]), counts
            ).T:
                item_features = item_features.add_feature(coreview_feature, reviewed)
        mean_squared_step = ((item_posterior.mean - before) ** 2 / item_posterior.variance)[reviewed].mean()
        if iteration >= MIN_ITERATIONS and mean_squared_step < CONVERGENCE_TOLERANCE**2:
            break
    return RatingModel(counts, sums, squares, standardizer, prior, correction, item_posterior, iteration)


def _run_iteration(
    dataset: RatingDataset,
    standardizer: Standardizer,
    prior: Prior,
    item_posterior: ItemPosterior,
    item_features: ItemFeatures,
) -> tuple[Prior, AffineCorrection, ItemPosterior]:
    sum_terms = partial(
        _sum_batch_terms, standardizer=standardizer, prior=prior, item_posterior=item_posterior
    )
    weighted, item_sums, *prior_sums = dataset.sum_batches(sum_terms)
    prior, correction = update_prior(prior, *prior_sums)

    # A Newton step for each quality, then the affine correction that restores bias 0 and scale 1.
    offset, curvature, information = item_sums.T
    evidence = weighted - offset + (information - curvature) * item_posterior.mean
    information = information / correction.scale_factor**2
    evidence = evidence / correction.scale_factor + correction.offset * information
    return prior, correction, item_posterior.update_posterior(evidence, information, item_features)


def _sum_batch_terms(
    batch: ReviewerBatch, standardizer: Standardizer, prior: Prior, item_posterior: ItemPosterior
) -> list[np.ndarray]:
    posteriors = (
        ReviewerPosterior(block, standardizer, prior, item_posterior) for block in batch.iterate_blocks()
    )
    weights, terms, *prior_sums = zip(
        *([*p.compute_item_terms(), *p.compute_prior_sums()] for p in posteriors), strict=True
    )
    return [
        batch.build_weighted_matrix(
            len(item_posterior.mean), standardizer.standardize_ratings(batch.ratings)
        ).T
        @ np.concatenate(weights),
        batch.build_weighted_matrix(len(item_posterior.mean)).T @ np.concatenate(terms),
        *(np.sum(parts, axis=0) for parts in prior_sums),
    ]


def _sum_item_moments(batch: ReviewerBatch, standardizer: Standardizer, n_items: int) -> list[np.ndarray]:
    ratings = standardizer.standardize_ratings(batch.ratings)
    return [
        batch.build_weighted_matrix(n_items, values).sum(axis=0) for values in (None, ratings, ratings**2)
    ]
