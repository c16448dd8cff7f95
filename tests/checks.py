"""Statistical assertions, with tolerances in standard errors."""

import numpy as np
from scipy import stats

ERRORS = 4.5  # a correct mean lies further off about once in 150,000 comparisons
LEAST_P = 1e-5


def assert_mean(sample, expected, expected_error=0.0, rounding=0.0):
    """The mean along the first axis agrees with a figure that has its own standard error and rounding."""
    sample = np.asarray(sample, float)
    error = np.sqrt(sample.var(0, ddof=1) / len(sample) + np.square(expected_error))
    gap = np.abs(sample.mean(0) - expected)
    assert (gap <= ERRORS * error + rounding).all(), f"{sample.mean(0)} is not {expected} ± {error}"


def assert_frequencies(observed, probabilities):
    """A chi-square test, with neighbouring rare outcomes pooled until 10 are expected."""
    observed, probabilities = np.ravel(observed), np.ravel(probabilities)
    assert not observed[probabilities == 0].any(), "an impossible outcome was drawn"
    expected = probabilities / probabilities.sum() * observed.sum()
    starts, held = [0], 0.0
    for index, (count, later) in enumerate(zip(expected, expected.sum() - expected.cumsum(), strict=True)):
        held += count
        if held >= 10 and later >= 10:
            starts, held = [*starts, index + 1], 0.0
    if len(starts) > 1:
        test = stats.chisquare(np.add.reduceat(observed, starts), np.add.reduceat(expected, starts))
        assert test.pvalue > LEAST_P, test
