import dataclasses
import pickle

import jax
import networkx as nx
import numpy as np
import pytest
from checks import assert_frequencies, assert_mean
from plain_dictator import LIVELY, assert_steps_equal_a_plain_loop
from playing import play

import jaxsim
from jaxsim.variants import Coevolving, Heterogeneous, Homophily, PersonalNorms, Subsidy

KEY = jax.random.key(0)


class Everything(PersonalNorms, Homophily, Coevolving, Heterogeneous, Subsidy):
    pass


@pytest.mark.parametrize(
    "model",
    [
        PersonalNorms(**LIVELY, conviction=0.3),
        Homophily(**LIVELY, tolerance=0.2, peers=27),
        Homophily(**LIVELY, tolerance=0.2, network=nx.gnm_random_graph(56, 50, seed=1)),
        Coevolving(**LIVELY, peers=3),
        Coevolving(**LIVELY, peers=26),
        Heterogeneous(**LIVELY, coupled=False),
        Subsidy(**LIVELY, subsidy_rounds=4),
        Everything(**LIVELY, tolerance=0.3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_step_equals_a_plain_loop_on_the_same_draws(model):
    assert_steps_equal_a_plain_loop(model)


@pytest.mark.parametrize(
    ("kind", "neutral"),
    [
        (PersonalNorms, "conviction"),
        (Homophily, "tolerance"),
        (Heterogeneous, "w_spread"),
        (Subsidy, "subsidy"),
    ],
)
def test_the_neutral_value_repeats_the_base_model(kind, neutral):
    model = kind(**LIVELY, peers=3, **{neutral: float(kind is Homophily)})
    np.testing.assert_array_equal(
        play(model, KEY)[0][:4], play(jaxsim.Dictator(**LIVELY, peers=3), KEY)[0][:4]
    )


HALVES = dict.fromkeys(jaxsim.PAPER_GRID, 0.5)


# From a separate float64 implementation, 200 runs each: the mean donation and its spread between agents.
@pytest.mark.study
@pytest.mark.parametrize(
    ("model", "mean", "spread", "assortment"),
    [
        (PersonalNorms(), 0.3274, 0.141, None),
        (Homophily(), 0.3347, 0.157, None),
        (Coevolving(rewiring=0), 0.3261, 0.135, 0.097),
        (Coevolving(), 0.3298, 0.138, 0.662),
        (Heterogeneous(**HALVES, w_spread=0), 0.4263, 0.115, None),
        (Heterogeneous(**HALVES, w_spread=0.5), 0.4170, 0.120, None),
        (Subsidy(), 0.3225, 0.116, None),
        (Subsidy(subsidy_rounds=10), 0.3327, 0.126, None),
    ],
)
def test_reference_figures(model, mean, spread, assortment):
    runs = jaxsim.sweep(model, replications=400)
    assert_mean(runs.mean_donation, mean, 0.0004, rounding=5e-5)
    assert_mean(runs.donation_sd, spread, float(runs.donation_sd.std()) / 200**0.5, rounding=5e-4)
    if assortment:
        assert_mean(runs.assortment, assortment, 0.002, rounding=5e-4)


def test_first_contacts_are_uniform_among_the_others():
    contacts = np.asarray(jax.vmap(Coevolving(agents=6).init)(jax.random.split(KEY, 5000)).contacts)
    assert_frequencies(np.bincount((contacts + 6 * np.arange(6)).ravel(), minlength=36), 1 - np.eye(6))


def test_own_impacts_are_uniform_about_the_models_and_clipped():
    state = Heterogeneous(agents=20_000, w_nor_pos=0.5).init(KEY)
    assert_frequencies(np.histogram(state.w_nor_pos, np.arange(9) / 8)[0], np.array([0, 0, 1, 1, 1, 1, 0, 0]))
    assert_mean(state.w_emp_neg == 1, 0.5)
    assert_mean((state.w_nor_pos - 0.5) * (state.w_emp_pos - 1 / 3), 0)


@pytest.mark.parametrize("shared_draws", [False, True])
def test_a_sweep_of_combined_variants_repeats_their_steps(shared_draws):
    model, values = Everything(agents=200, rounds=12), np.linspace(0, 1, 7)
    runs = jaxsim.sweep(model, {"rewiring": values}, record=["aspiration"], shared_draws=shared_draws)
    end, _ = play(
        dataclasses.replace(model, rewiring=values[4]), jaxsim.run_key(0, 0, 0 if shared_draws else 4)
    )
    np.testing.assert_array_equal(runs.aspiration[4, 0], end.aspiration)
    near = np.asarray(end.aspiration)[np.asarray(end.contacts)].mean(0)
    assert runs.assortment[4, 0] == pytest.approx(np.corrcoef(end.aspiration, near)[0, 1], abs=1e-5)


def test_a_state_with_traits_can_be_pickled():
    state = PersonalNorms(**LIVELY, conviction=0.3).init(KEY)
    again = pickle.loads(pickle.dumps(state))
    assert type(again) is type(state)
    np.testing.assert_array_equal(again.norm, state.aspiration)


def test_coevolving_refuses_a_network():
    with pytest.raises(jaxsim.InputError, match="takes no network"):
        Coevolving(agents=6, network=nx.cycle_graph(6))
