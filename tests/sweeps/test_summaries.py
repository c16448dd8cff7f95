import re

import numpy as np
import pytest
import xarray as xr
from checks import ERRORS
from dice import Dice, assert_same_summary

import jaxsim
from jaxsim import InputError, JaxsimWarning
from jaxsim.engine import ChunkShape
from jaxsim.sweeps import jobs, local

OVER = {"spread": [0.0, 0.1, 1.0], "chance": [0.01, 0.5, 0.7]}


def test_statistics_are_numpys():
    runs = jaxsim.sweep(Dice(), OVER, replications=300, record=["pair", "gappy"])
    for name, result in jaxsim.summarise(runs).items():
        values = runs[name].astype(float)
        count, sd = values.count("replication"), values.std("replication", ddof=1)
        expected = {"mean": values.mean("replication"), "sd": sd, "error": sd / count**0.5, "runs": count}
        assert result.statistic.values.tolist() == list(expected)
        np.testing.assert_allclose(result, np.stack(list(expected.values()), 2), rtol=1e-12)


@pytest.mark.parametrize("replications", [1, 7, 1000])
@pytest.mark.parametrize(("shape", "cores"), [(ChunkShape(100, 1), 1), (ChunkShape(7, 4), 3)])
def test_a_summary_is_that_of_the_kept_runs(monkeypatch, replications, shape, cores):
    monkeypatch.setattr(local, "chunk_shape", lambda *_, **__: shape)
    monkeypatch.setattr(local, "usable_cores", lambda: cores)
    options = {"replications": replications, "record": ["pair", "gappy"], "shared_draws": shape.lanes > 1}
    kept = jaxsim.summarise(jaxsim.sweep(Dice(), OVER, **options))
    assert_same_summary(jaxsim.sweep(Dice(), OVER, summary=True, **options), kept)


@pytest.mark.parametrize(
    ("model", "over"),
    [
        (jaxsim.PublicGoods(), {"free_riders": [0, 0.6], "cooperators": [0, 0.6]}),
        (jaxsim.Dictator(10, 5, max_rounds=25, convergence_tolerance=0.002), None),
    ],
)
def test_the_built_in_models_are_summarised(model, over):
    options = {"replications": 50, "skip_invalid": True, "record": [] if over else ["mean_aspiration"]}
    kept = jaxsim.summarise(jaxsim.sweep(model, over, **options))
    assert_same_summary(jaxsim.sweep(model, over, summary=True, **options), kept)


def test_nothing_is_lost_when_the_mean_is_far_larger_than_the_spread():
    model, options = Dice(centre=1e7), {"replications": 5000, "only": ["value", "huge"]}
    runs, summary = jaxsim.sweep(model, **options), jaxsim.sweep(model, summary=True, **options)
    for name, origin in {"value": 10**7, "huge": 2**31 - 2}.items():
        gaps = runs[name].values.astype(float) - origin
        assert summary[name].sel(statistic="mean") - origin == pytest.approx(gaps.mean(), abs=1e-6)
        assert summary[name].sel(statistic="sd") == pytest.approx(gaps.std(ddof=1), rel=1e-6)


def test_failed_runs_are_left_out_and_counted():
    options = {"replications": 500, "only": ["broken", "event"]}
    with pytest.warns(JaxsimWarning, match="the summary leaves those values out"):
        summary = jaxsim.sweep(Dice(), summary=True, **options)
    events = round(500 * summary.event.sel(statistic="mean").item())
    assert 500 - summary.broken.sel(statistic="runs") == summary.attrs["non_finite_runs"] == events > 0


def test_what_leaves_the_device_does_not_grow_with_the_replications(monkeypatch):
    strands, arrays = [], jobs.SummaryJob.arrays
    monkeypatch.setattr(local, "chunk_shape", lambda *_, **__: ChunkShape(100, 1))
    monkeypatch.setattr(local, "usable_cores", lambda: 1)
    monkeypatch.setattr(jobs.SummaryJob, "arrays", lambda job: strands.append(job.size()) or arrays(job))
    jaxsim.sweep(Dice(), replications=100_000, record=["pair", "gappy"], summary=True)
    assert sum(strands) <= 8  # copies, for 1,000 chunks


def precise(model, over=None, replications=5000, **options):
    options = {"precision": {"value": 0.02}} | options
    return jaxsim.sweep(model, over, replications=replications, summary=True, **options)


def test_each_point_gets_the_replications_that_it_needs():
    over = {"spread": [0.1, 0.5, 1, 3]}
    with pytest.warns(JaxsimWarning, match="1 of 4 points fell short"):
        summary = precise(Dice(), over)
    runs, error = (summary.value.sel(statistic=name) for name in ("runs", "error"))
    assert summary.precise.values.tolist() == (error <= 0.02).values.tolist() == [True, True, True, False]
    assert (runs[0] <= 768, runs[3], runs.sum()) == (True, 5000, summary.attrs["computed_runs"])
    assert (runs < 2 * (runs.spread / 0.02) ** 2)[1:].all()
    kept = jaxsim.sweep(Dice(), over, replications=5000)
    for point, count in enumerate(runs.values.astype(int)):
        first = jaxsim.summarise(kept.isel(spread=point, replication=slice(count)))
        xr.testing.assert_allclose(summary.isel(spread=point).drop_vars("precise"), first, rtol=1e-12)


def test_precision_does_not_depend_on_cores_or_chunks(monkeypatch):
    over = {"spread": np.linspace(0.2, 1, 9)}
    expected = precise(Dice(), over, shared_draws=True)
    monkeypatch.setattr(local, "chunk_shape", lambda *_, **__: ChunkShape(7, 4))
    monkeypatch.setattr(local, "usable_cores", lambda: 3)
    assert_same_summary(precise(Dice(), over, shared_draws=True), expected)


def test_a_spread_of_zero_stops_no_point():
    with pytest.warns(JaxsimWarning, match="no spread"):
        summary = precise(Dice(), {"chance": [0, 1e-3]}, 200_000, precision={"event": 0.1})
    assert summary.precise.values.tolist() == [False, True]
    assert summary.event.sel(chance=0, statistic="runs") == 200_000
    assert 30 <= summary.event.sel(chance=1e-3, statistic=["mean", "runs"]).prod() < 100


def test_every_value_of_an_array_must_be_precise():
    errors = precise(Dice(), record=["pair"], precision={"pair": 0.05}).pair.sel(statistic="error")
    assert 0.03 < errors.max() <= 0.05


@pytest.mark.study
@pytest.mark.parametrize(
    ("result", "model", "target"),
    [
        ("value", Dice(), 0.1),
        ("value", Dice(), 0.03),
        ("event", Dice(chance=0.3), 0.02),
        ("event", Dice(chance=0.03), 0.01),
        ("event", Dice(chance=0.01), 0.003),
        ("event", Dice(chance=0.002), 0.01),
    ],
)
def test_intervals_keep_their_coverage(result, model, target):
    """The rule for stopping may cost nothing beyond what as many runs, fixed beforehand, would cover."""
    twins, truth = {"idle": np.arange(4000)}, model.chance if result == "event" else model.centre

    def coverage(summary):
        mean, error = (summary[result].sel(statistic=name) for name in ("mean", "error"))
        return float((abs(mean - truth) <= 1.96 * error).mean())

    stopped = precise(model, twins, 10**5, precision={result: target})
    runs = int(stopped[result].sel(statistic="runs").mean())
    fixed = jaxsim.sweep(model, twins, replications=runs, summary=True, seed=1)
    assert coverage(stopped) > min(0.95, coverage(fixed)) - ERRORS * np.sqrt(2 * 0.95 * 0.05 / 4000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": {"pair": 0.1}}, "unknown recorded result 'pair'"),
        ({"precision": 0.1}, "precision must be a dict"),
        ({"precision": {"value": np.nan}}, "positive standard error"),
        ({"precision": {"value": 0.1}, "summary": False}, "needs summary=True"),
        ({"summary": "yes"}, "summary must be True or False"),
    ],
)
def test_bad_summaries_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        jaxsim.sweep(Dice(), **{"summary": True} | options)


def test_the_command_prints_no_paired_error_from_a_summary(cli, refused):
    out = cli("sweep dice:Dice --vary spread=1,2 --replications 9 --summary --shared-draws --out s.nc").out
    assert "cannot give the error of a difference" in out
    assert "pairing" not in out
    assert "holds no single runs" in refused("replay s.nc")
    out = cli("sweep dice:Dice --replications 9000 --summary --precision value=1/2").out
    assert re.search(r" \d{3} runs \(1 point × up to 9,000 replications", out)
