"""Confidence intervals."""

import numpy as np
import pytest

from worel.evaluation import statistics


def compute_interval_coverage(estimates, pearson):
    """The fraction of intervals that contain Spearman's ρ of a bivariate normal distribution."""
    true_rho = 6 / np.pi * np.arcsin(pearson / 2)
    return np.mean([low <= true_rho <= high for _, low, high in estimates])


def test_spearman_interval_has_nominal_coverage():
    samples = np.random.default_rng(0).normal(size=(200, 2, 25))
    estimates = [statistics.estimate_spearman(x, x + noise) for x, noise in samples]
    assert 0.9 <= compute_interval_coverage(estimates, 2**-0.5) <= 0.99


def test_grouped_spearman_interval_has_nominal_coverage():
    rng = np.random.default_rng(0)
    estimates = []
    for x, noise in rng.normal(size=(200, 2, 25)):
        ratings = (x + noise)[:, None] + rng.normal(size=(25, 8))
        estimates.append(statistics.estimate_grouped_spearman(x, ratings.tolist()))
    assert 0.9 <= compute_interval_coverage(estimates, 3**-0.5) <= 0.99


def test_proportion_has_wilson_interval():
    assert statistics.estimate_proportion(50, 100) == pytest.approx((0.5, 0.4038, 0.5962), abs=1e-4)


def test_mean_fraction_has_student_interval():
    assert statistics.estimate_mean_fraction([0.4, 0.5, 0.6]) == pytest.approx((0.5, 0.2516, 0.7484), abs=1e-4)


def test_average_adds_margins_in_quadrature():
    assert statistics.average_estimates([statistics.Estimate(0.5, 0.3, 0.7)] * 4) == pytest.approx((0.5, 0.4, 0.6))
