"""Statistics with 95% confidence intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

NORMAL_QUANTILE = 1.959964
MAX_CORRELATION = 1 - 1e-12  # keeps Fisher's z finite at a perfect correlation
MIN_INTERVAL_ITEMS = 4
MAX_JACKKNIFE_GROUPS = 200  # bounds the time on a large dataset


class Estimate(NamedTuple):
    """A statistic and its 95% interval. Each is NaN where it is undefined."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def estimate_spearman(predictions: ArrayLike, ratings: ArrayLike) -> Estimate:
    """Return Spearman's ρ for independent items. The interval is Fisher's z, with variance (1 + ρ²/2) / (n − 3)."""
    rho = _compute_spearman(np.asarray(predictions), np.asarray(ratings))
    item_count = np.size(predictions)
    if item_count < MIN_INTERVAL_ITEMS:
        return Estimate(rho)
    return _add_fisher_interval(rho, math.sqrt((1 + rho**2 / 2) / (item_count - 3)))


def estimate_grouped_spearman(predictions: ArrayLike, rating_lists: Sequence[Sequence[float]]) -> Estimate:
    """Return Spearman's ρ between each item's prediction and every one of its ratings.

    The ratings of one item are not independent, so the standard error comes from a jackknife over items.
    """
    item_indices = np.repeat(np.arange(len(rating_lists)), [len(ratings) for ratings in rating_lists])
    all_predictions = np.asarray(predictions)[item_indices]
    all_ratings = np.array([rating for ratings in rating_lists for rating in ratings])
    rho = _compute_spearman(all_predictions, all_ratings)
    group_count = min(len(rating_lists), MAX_JACKKNIFE_GROUPS)
    if group_count < MIN_INTERVAL_ITEMS:
        return Estimate(rho)
    masks = (item_indices % group_count != excluded_group for excluded_group in range(group_count))
    z_values = [_compute_fisher_z(_compute_spearman(all_predictions[mask], all_ratings[mask])) for mask in masks]
    return _add_fisher_interval(rho, math.sqrt((group_count - 1) * np.var(z_values)))


def estimate_proportion(success_count: int, trial_count: int) -> Estimate:
    """Return a proportion with Wilson's interval."""
    if not trial_count:
        return Estimate()
    low, high = stats.binomtest(success_count, trial_count).proportion_ci(method="wilson")
    return Estimate(success_count / trial_count, float(low), float(high))


def estimate_mean_fraction(fractions: Sequence[float]) -> Estimate:
    """Return the mean of values in [0, 1], with Student's t interval."""
    if not fractions:
        return Estimate()
    mean = float(np.mean(fractions))
    if len(fractions) == 1:
        return Estimate(mean)
    margin = float(stats.t.ppf(0.975, len(fractions) - 1) * stats.sem(fractions))
    return Estimate(mean, max(mean - margin, 0.0), min(mean + margin, 1.0))


def average_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean of independent estimates. Their margins add in quadrature."""
    values, lows, highs = np.array(estimates).T
    mean = float(values.mean())
    low_margin = math.hypot(*(values - lows)) / len(values)
    high_margin = math.hypot(*(highs - values)) / len(values)
    return Estimate(mean, mean - low_margin, mean + high_margin)


def _compute_spearman(x: np.ndarray, y: np.ndarray) -> float:
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return math.nan
    return float(np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1])


def _compute_fisher_z(rho: float) -> float:
    return math.atanh(rho * MAX_CORRELATION)


def _add_fisher_interval(rho: float, standard_error: float) -> Estimate:
    low, high = np.tanh(_compute_fisher_z(rho) + NORMAL_QUANTILE * standard_error * np.array([-1, 1]))
    return Estimate(rho, float(np.minimum(low, rho)), float(np.maximum(high, rho)))
