from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from checks import assert_mean

import jaxsim
from jaxsim import Dictator, InputError
from jaxsim.analysis.engel import ENGEL_AMOUNTS, ENGEL_SHARES
from jaxsim.fitting.dictator import simulation
from jaxsim.plot import fits, style

SMALL = Dictator(agents=200, rounds=30)
TRUTH = replace(SMALL, w_emp_neg=0.7, free_riders=0.2)


def experiment(model, size, seed=0, endowment=10):
    gifts = jaxsim.sweep(model, seed=seed, record=["donation"]).donation.values.ravel()
    sample = np.random.default_rng(seed).choice(gifts, size)
    table = pd.DataFrame({"gift": np.floor(endowment * sample + 0.5)})
    return jaxsim.read_donations(table, amount="gift", endowment=endowment)


def engel(**options):
    table = pd.DataFrame({"gift": ENGEL_AMOUNTS, "share": ENGEL_SHARES})
    return jaxsim.read_donations(table, amount="gift", endowment=1, weight="share", **options)


@pytest.fixture(scope="module")
def fitted():
    return jaxsim.fit(SMALL, experiment(TRUTH, 1000), runs=30_000)


def test_it_pins_down_what_it_can_and_says_what_it_cannot(fitted):
    assert list(fitted.draws) == [*jaxsim.PAPER_GRID, "free_riders"]
    assert fitted.estimates.note["w_emp_pos"] == "not pinned down"
    assert fitted.estimates.note["free_riders"] == ""
    assert fitted.model.free_riders == fitted.estimates.estimate["free_riders"]
    assert not fitted.misfit
    assert jaxsim.sweep(fitted.model, fitted.draws).sizes["point"] == 60


@pytest.mark.study
def test_intervals_cover_a_truth_drawn_from_the_prior():
    bounds, held = {"w_emp_neg": (0, 1), "free_riders": (0, 0.5)}, []
    for seed, truth in enumerate(np.random.default_rng(0).random((40, 2)) * [1, 0.5]):
        data = experiment(replace(SMALL, **dict(zip(bounds, truth, strict=True))), 200, seed)
        found = jaxsim.fit(SMALL, data, bounds=bounds, runs=4096, seed=seed).estimates
        held.append((found.low <= truth) & (truth <= found.high))
    assert_mean(np.mean(held, 1), 0.95)


def test_a_smaller_sample_gives_a_wider_interval(fitted):
    few = jaxsim.fit(SMALL, replace(fitted.data, sample_size=20), runs=30_000)
    assert few.draws.free_riders.std() > 2 * fitted.draws.free_riders.std()


def test_simulated_experiments_round_to_the_grid_and_have_fresh_draws():
    data = replace(experiment(TRUTH, 1000, endowment=100), sample_size=10**9)
    points = pd.DataFrame({"free_riders": np.full(40 * simulation.BLOCK, 0.2)})
    shares = simulation.simulate(TRUTH, points, data, np.random.default_rng(0), lambda runs: None)
    blocks = shares[:: simulation.BLOCK]
    assert len(np.unique(blocks.round(3), axis=0)) == len(blocks)
    gifts = np.floor(100 * jaxsim.sweep(TRUTH, replications=400, record=["donation"]).donation.values + 0.5)
    starts = simulation.bin_starts(data)
    assert {0, 1, 50, 51, 100} <= set(starts)
    expected = np.array([np.histogram(run, [*starts, 101])[0] / len(run) for run in gifts])
    assert_mean(blocks, expected.mean(0), expected.std(0) * np.sqrt(1 / 400 + 1 / 40))


def test_the_piles_of_real_people_show_as_a_misfit(tmp_path):
    fit = jaxsim.fit(SMALL, engel(sample_size=1000), runs=5000)
    assert fit.misfit
    assert fit.histogram.data["1"] > fit.histogram.high["1"]
    assert "at 1, 5.4% against 0.0%" in " ".join(repr(fit).split())
    figure = fits.fit_overview(fit)
    assert "does not reproduce" in figure.axes[0].get_title()
    style.save(figure, tmp_path / "fit.png")


def test_held_fields_and_tight_bounds(fitted):
    assert list(jaxsim.fit(SMALL, fitted.data, fixed=list(jaxsim.PAPER_GRID), runs=500).draws) == [
        "free_riders"
    ]
    tight = jaxsim.fit(TRUTH, fitted.data, bounds={"free_riders": (0, 0.05)}, runs=20_000)
    assert tight.estimates.note["free_riders"] == "against a bound; widen it"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": {"w_emp": (0, 1)}}, "unknown Dictator field"),
        ({"bounds": {"peers": (1, 5)}}, "not a continuous number"),
        ({"bounds": {"w_emp_neg": (0, 2)}}, "from 0 to 1"),
        ({"bounds": {"w_emp_neg": (1, 0)}}, "a low and a higher value"),
        ({"bounds": {"aspiration_min": (0, 0.8), "aspiration_max": (0.6, 1)}}, "must not be above"),
        ({"bounds": {}}, "no field is left"),
        ({"bounds": [0, 1]}, "must be a dict"),
        ({"compare": False}, "compare is for the public goods model"),
        ({"compare": True}, "compare is for the public goods model"),
        ({"runs": 1000, "draws": 500}, "draws must be a whole number from 40 to 100"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        jaxsim.fit(SMALL, engel(sample_size=100), **options)


def test_shares_need_a_sample_size():
    with pytest.raises(InputError, match="sample_size"):
        jaxsim.fit(SMALL, engel())


def test_moblab_piles_up_at_a_half(outside_data):
    path, where = outside_data / "moblab_dictator/decisions.csv", {"Role": "first", "Round": 1, "Total": 100}
    fit = jaxsim.fit(SMALL, jaxsim.read_donations(path, amount="move", endowment=100, where=where), runs=5000)
    assert fit.misfit
    assert (fit.histogram.data - fit.histogram.high).idxmax() == "0.5"
