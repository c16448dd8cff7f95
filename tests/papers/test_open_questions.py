"""The sentences of the report's last section follow from the numbers."""

import numpy as np
import pytest
import xarray as xr

from jaxsim.analysis.statistics import estimate
from jaxsim.papers.open_questions.answers import boundary, graph_means
from jaxsim.papers.open_questions.wording import effect, importance, likeness
from jaxsim.papers.samples import crossing, ratio


def sample(mean, error=0.001):
    return xr.DataArray(mean + error * np.tile([-1, 1], 200) * 399**0.5, dims="replication")


@pytest.mark.parametrize(
    ("mean", "words"),
    [
        (0.02, "raises it by 2.00 ± 0.20 points"),
        (-0.02, "lowers it by 2.00 ± 0.20 points"),
        (0.0064, "raises it by 0.64 ± 0.20 points"),
        (-0.005, "has no clear effect on it (−0.50 ± 0.20 points)"),
    ],
)
def test_an_effect_has_the_sign_of_its_sample(mean, words):
    assert effect(sample(mean, 0.002), "it") == words


def test_an_effect_is_negligible_only_if_it_is_clearly_under_a_point():
    assert "negligible" in effect(sample(-0.006), "it") and "negligible" not in effect(sample(-0.008), "it")
    assert [importance(sample(gap)) for gap in (0.002, 0.005, 0.01, 0.02)] == [
        "has no clear effect on",
        "has a clear but negligible effect on",
        "has a clear effect on",
        "matters for",
    ]


@pytest.mark.parametrize(
    ("closed", "words"),
    [(0, "like the large"), (0.5, "too close"), (0.9, "like the small"), (3, "overshoots")],
)
def test_a_group_is_like_the_one_that_it_is_nearer(closed, words):
    assert words in likeness(sample(closed))


def test_errors_of_ratios_and_crossings_match_their_spread_between_studies():
    noise = np.random.default_rng(0).normal(size=(2000, 3, 100))
    means = np.array([3, 2, 1])[:, None]
    values = xr.DataArray(
        means + 0.3 * (noise + noise[:, :1]), {"x": [0, 1, 3]}, ("study", "x", "replication")
    )
    for found, expected in [(ratio(values[:, 0], values[:, 1]), 1.5), (crossing(values, "x", 1.25), 2.5)]:
        summary = estimate(found)
        spread = summary.mean.std().item()
        assert abs(summary.mean.mean() - expected) < 4 * spread / 2000**0.5
        assert summary.error.mean().item() == pytest.approx(spread, rel=4 / 4000**0.5)
    assert crossing(values, "x", 0).isnull().all() and crossing(values, "x", 9).isnull().all()


def test_a_familys_error_is_taken_across_its_graphs():
    runs = np.repeat([[1], [3], [10], [20]], 50, axis=1)
    values = xr.DataArray(runs, {"family": ("network", list("bbaa"))}, ("network", "replication"))
    summary = estimate(graph_means(values)).as_summary()
    np.testing.assert_allclose(summary.sel(family=["b", "a"], statistic=["mean", "error"]), [[2, 15], [1, 5]])


def test_the_boundary_is_found_where_it_lies_or_said_to_be_missing():
    x, w = (
        xr.DataArray(values, {name: values}) for name, values in [("x", np.arange(11) / 10), ("w", [0, 1])]
    )
    final = (0.175 - x / 2 + w / 4).expand_dims(replication=2)
    text = boundary(final, "x")
    assert "2 of 2 settings" in text and "0.25 ± 0.00 (w = 0) and 0.75 ± 0.00 (w = 1)" in text
    assert "spread over 0.10 ±" in text and "by 0.50 ± 0.00 for w" in text
    assert "does not fall" in boundary(final + 1, "x")
