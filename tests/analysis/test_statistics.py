import numpy as np
import pandas as pd
import pytest
import xarray as xr
from checks import assert_mean
from made_up_sweeps import own
from scipy import stats

import jaxsim
from jaxsim import InputError
from jaxsim.analysis import engel, herding
from jaxsim.analysis.selection import select
from jaxsim.analysis.statistics import contrast, estimate, fit_exponential
from jaxsim.sweeps.summaries import summarise

SAMPLE = np.random.default_rng(0).normal(size=(3, 8))


def test_errors_and_intervals_are_scipys():
    summary = estimate(xr.DataArray(SAMPLE, dims=("cell", "replication")))
    np.testing.assert_allclose(summary.error, stats.sem(SAMPLE, axis=1))
    interval = stats.ttest_1samp(SAMPLE, 0, axis=1).confidence_interval(0.9)
    np.testing.assert_allclose(summary.mean + summary.margin(0.9), interval.high)


@pytest.mark.filterwarnings("error")
def test_only_finite_runs_count():
    values = [[1, 3, np.inf], [np.nan, 5, np.nan], [np.nan] * 3]
    summary = estimate(xr.DataArray(values, dims=("cell", "replication")))
    np.testing.assert_array_equal(summary.mean, [2, 5, np.nan])
    np.testing.assert_allclose(summary.error, [1, np.nan, np.nan])
    np.testing.assert_array_equal(np.isnan(summary.margin()), [False, True, True])


@pytest.mark.parametrize("dim", ["memory", "point"])
def test_a_contrast_is_paired(dim):
    values = xr.DataArray(SAMPLE, {"memory": (dim, [1, 2, np.inf])}, (dim, "replication"))
    summary = estimate(contrast(values, {"memory": np.inf}))
    paired = stats.ttest_rel(SAMPLE[0], SAMPLE[2])
    assert (summary.mean / summary.error.where(summary.error > 0))[0] == pytest.approx(paired.statistic)


@pytest.mark.parametrize("shared_draws", [False, True])
@pytest.mark.filterwarnings("ignore::jaxsim.JaxsimWarning")
def test_a_contrasts_interval_covers_the_truth_however_the_points_draw(shared_draws):
    """Tremble cannot move the mean of a symmetric prior."""
    runs = jaxsim.sweep(
        jaxsim.PublicGoods(rounds=3), {"tremble": [0, 0.3]}, replications=20_000, shared_draws=shared_draws
    )
    last = runs.mean_contribution.isel(round=-1).to_numpy().reshape(2, 1000, 20)
    studies = xr.DataArray(last, {"tremble": [0, 0.3]}, ("tremble", "study", "replication"))
    contrasts = [contrast(studies, {"tremble": 0})]
    if not shared_draws:
        contrasts.append(
            contrast(summarise(studies.to_dataset(name="last"))["last"], {"tremble": 0}, shared_draws=False)
        )
    for effect in (estimate(each.sel(tremble=0.3)) for each in contrasts):
        assert_mean(abs(effect.mean) < effect.margin(), 0.95)


def test_a_summary_gives_the_estimate_of_its_runs():
    runs = own(x=[0, 1, 2])
    for reduced, whole in zip(estimate(summarise(runs).score), estimate(runs.score), strict=True):
        xr.testing.assert_allclose(reduced, whole)


def test_a_summarys_contrast_has_an_error_only_between_independent_runs():
    runs = own(x=[0, 1], round=[1, 2]).transpose("x", "replication", "round")
    summary = summarise(runs).score
    with pytest.raises(InputError, match="no runs to pair"):
        contrast(summary, {"x": 0})
    apart = estimate(contrast(summary, {"x": 0}, shared_draws=False))
    welch = stats.ttest_ind(runs.score[1], runs.score[0], equal_var=False)
    np.testing.assert_allclose(apart.mean[1] / apart.error[1], welch.statistic)
    assert not apart.error[0].any()
    for baseline, shared_draws in [({"x": 0}, True), ({"round": 1}, False)]:
        effect = contrast(summary, baseline, shared_draws=shared_draws)
        assert effect.sel(statistic=["sd", "error"]).isnull().all()
        xr.testing.assert_allclose(estimate(effect).mean, estimate(contrast(runs.score, baseline)).mean)


def test_a_baseline_must_be_one_point():
    values = xr.DataArray(SAMPLE, {"memory": ("point", [1, 1, 2])}, ("point", "replication"))
    with pytest.raises(InputError, match="several points match"):
        contrast(values, {"memory": 1})
    with pytest.raises(InputError, match="memory has no value 3; it has 1, 2"):
        contrast(values, {"memory": 3})


def test_select_prefers_the_exact_value():
    values = xr.DataArray([1, 2, 3], {"x": [np.float32(1 / 3), 0.1, 0.1 + 1e-12]})
    assert [select(values, {"x": x}).item() for x in (1 / 3, 0.1, 0.1 + 1e-12)] == [1, 2, 3]


@pytest.mark.parametrize(("start", "rate"), [(0.25, 0.2), (1e-9, 0.05), (300, -0.02)])
def test_an_exponential_is_recovered(start, rate):
    time = np.arange(101)
    values = np.where(time < 90, start * np.exp(-rate * time), np.nan)
    np.testing.assert_allclose(fit_exponential(time, values), [start, rate, 1], rtol=1e-5)


def test_herding_measures_by_hand():
    runs = xr.Dataset({"counts": (("round", "level"), [[1, 2, 1], [3, 0, 1]])}, {"level": [0, 5, 10]})
    assert herding.polarisation(runs).values.tolist() == [0.5, 1]
    assert herding.conformity(runs).values.tolist() == [0.5, 0.75]
    assert herding.drift(runs).values.tolist() == [0, 0.5]
    with pytest.raises(InputError, match="keep every level"):
        herding.polarisation(runs.sel(level=[0, 10]))


def test_engels_shares_are_the_published_ones(outside_data):
    table = pd.read_csv(outside_data / "engel/histogram.csv")
    assert (tuple(table.share_given), tuple(table.all_studies)) == (engel.ENGEL_AMOUNTS, engel.ENGEL_SHARES)
