import dataclasses

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from checks import ERRORS, assert_frequencies, assert_mean
from plain_dictator import LIVELY, assert_steps_equal_a_plain_loop
from playing import play

import jaxsim
from jaxsim import Dictator, InputError

W = list(jaxsim.PAPER_GRID)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"coupled": False, "peers": 3},
        {"peers": 27, "free_riders": 0.2},
        {"network": nx.gnm_random_graph(56, 50, seed=1), "peers": 3},
    ],
    ids=["default", "uncoupled", "many peers", "network"],
)
def test_a_step_equals_a_plain_loop_on_the_same_draws(fields):
    assert_steps_equal_a_plain_loop(Dictator(**LIVELY, **fields))


# From a separate float64 implementation, 400 runs each. After the W: mean donation, its spread between runs,
# its spread between agents, shares below 0.1 and from 0.5, final susceptibility, share converged.
REFERENCE = {
    True: [
        (0, 0, 0, 0, 0.4918, 0.0020, 0.060, 0.001, 0.459, 0.250, 0.21),
        (1, 1, 0, 0, 0.4578, 0.0031, 0.102, 0.010, 0.363, 0.356, 0.10),
        (0, 0, 0, 2 / 3, 0.4053, 0.0049, 0.115, 0.017, 0.195, 0.002, 1.00),
        (1, 1, 0, 2 / 3, 0.3846, 0.0044, 0.129, 0.028, 0.181, 0.080, 0.16),
        (1, 0, 1, 1, 0.3464, 0.0056, 0.132, 0.047, 0.103, 0.002, 0.99),
        (1, 1, 1, 1, 0.3296, 0.0052, 0.136, 0.061, 0.088, 0.001, 1.00),
        (0, 1, 0, 1, 0.3239, 0.0052, 0.133, 0.061, 0.073, 0.000, 1.00),
        (1 / 3, 1, 1 / 3, 1, 0.3256, 0.0052, 0.134, 0.061, 0.076, 0.000, 1.00),
    ],
    False: [(1 / 3, 1, 1 / 3, 1, 0.3420, 0.0057, 0.053, 0.001, 0.003, 0.000, 0.07)],
}


@pytest.mark.parametrize("coupled", [True, False])
@pytest.mark.study
def test_reference_figures(coupled):
    table = np.array(REFERENCE[coupled])
    runs = jaxsim.sweep(
        Dictator(coupled=coupled), pd.DataFrame(table[:, :4], columns=W), replications=400, shared_draws=True
    )
    mean, run_sd, *others = table[:, 4:].T
    assert_mean(runs.mean_donation.T, mean, run_sd / 20, rounding=5e-5)
    sd_error = run_sd / np.sqrt(400)  # of the difference between two such estimates
    assert (abs(runs.mean_donation.std("replication") - run_sd) < ERRORS * sd_error + 5e-5).all()
    histogram = runs.donation_histogram
    ours = [runs.donation_sd, histogram[..., :2].sum("bin"), histogram[..., 10:].sum("bin")]
    ours += [runs.final_susceptibility, runs.converged]
    for sample, expected, rounding in zip(ours, others, [5e-4] * 4 + [5e-3], strict=True):
        assert_mean(sample.T, expected, sample.std("replication").values / 20, rounding)


def test_susceptibility_decays_as_in_the_reference():
    runs = jaxsim.sweep(Dictator(rounds=20), replications=400, record=["mean_susceptibility"])
    sample = runs.mean_susceptibility.sel(round=[0, 5, 10, 20]).values
    assert_mean(sample, [0.250, 0.076, 0.036, 0.012], sample.std(0) / 20, rounding=5e-4)


@pytest.mark.parametrize("coupled", [True, False])
def test_states_stay_in_bounds(coupled):
    rng = np.random.default_rng(5)
    for trial in range(60):
        numbers = {name: rng.choice([0, 1, rng.random()]) for name in [*W, "free_riders"]}
        numbers |= {name: rng.choice([0, 0.1, 5, 1e15]) for name in ("noise_nor", "noise_emp")}
        low, high = sorted(rng.choice([0, 1, *rng.random(2)], 2))
        model = Dictator(20, 60, aspiration_min=low, aspiration_max=high, coupled=coupled, **numbers)
        a, nor, emp, donation, played = map(np.asarray, play(model, jax.random.key(trial))[1][0])
        for values in (a, nor, emp, donation[-1]):
            assert ((values >= 0) & (values <= 1)).all(), model
        assert (nor + emp <= 1 + 2e-7).all()
        assert played.tolist() == list(range(1, 61))


def test_free_riders_are_chosen_at_random_and_never_give_or_learn():
    model = Dictator(agents=50, rounds=30, free_riders=0.53)
    keys = jax.random.split(jax.random.key(0), 500)
    end = jax.vmap(lambda key: play(model, key)[0])(keys)
    is_free_rider = np.asarray(
        jax.vmap(lambda key: model.init(jax.random.split(key)[0]))(keys).aspiration == 1
    )
    assert (is_free_rider.sum(1) == 27).all()
    assert (end.aspiration[is_free_rider] == 1).all()
    assert (end.donation[is_free_rider] == 0).all()
    assert_frequencies(is_free_rider.sum(0), np.ones(50))


def test_results_leave_out_agents_who_were_never_dictator():
    run = jaxsim.sweep(Dictator(rounds=1), record=["donation", "susceptibility_emp"]).isel(replication=0)
    given = run.donation.dropna("agent").values
    assert len(given) == 500
    np.testing.assert_allclose([run.mean_donation, run.donation_sd], [given.mean(), given.std()], atol=1e-6)
    edges = np.float32(np.arange(21) / 20)
    np.testing.assert_allclose(run.donation_histogram, np.histogram(given, edges)[0] / 500)
    np.testing.assert_allclose(
        run.susceptibility_histogram, np.histogram(run.susceptibility_emp, edges)[0] / 1000
    )


@pytest.mark.parametrize(("aspiration", "left_edge"), [(1, 0), (0.5, 0.5), (0, 0.95)])
def test_bins_are_closed_on_the_left_and_the_last_holds_one(aspiration, left_edge):
    fixed = {
        "aspiration_min": aspiration,
        "aspiration_max": aspiration,
        "susceptibility_max": 0,
        "noise_emp": 0,
    }
    assert jaxsim.sweep(Dictator(rounds=1, **fixed)).donation_histogram.sel(bin=left_edge).item() == 1


def test_a_million_agents_keep_accurate_summaries():
    run = jaxsim.sweep(Dictator(agents=10**6, rounds=3), record=["donation"]).isel(replication=0)
    given = run.donation.dropna("agent").values.astype(float)
    assert abs(len(given) - 875_000) < ERRORS * np.sqrt(10**6 * 7 / 64)
    np.testing.assert_allclose([run.mean_donation, run.donation_sd], [given.mean(), given.std()], atol=1e-6)


@pytest.mark.parametrize("coupled", [True, False])
def test_gradients_match_finite_differences(coupled):
    def outcome(model):
        return model.mean_donation(play(model, jax.random.key(3))[0])

    with jax.enable_x64(True):
        model = Dictator(
            40, 10, w_nor_neg=0.6, w_emp_neg=0.8, aspiration_max=0.9, susceptibility_max=0.45, coupled=coupled
        )
        gradient = jax.grad(outcome)(model)
        for name in [*W, "noise_nor", "noise_emp", "aspiration_min", "aspiration_max", "susceptibility_max"]:
            up, down = (dataclasses.replace(model, **{name: getattr(model, name) + h}) for h in (1e-7, -1e-7))
            assert getattr(gradient, name) == pytest.approx(
                float(outcome(up) - outcome(down)) / 2e-7, 1e-4, 1e-8
            )


def test_a_model_can_be_built_and_changed_under_jit_vmap_and_scan():
    def final_aspiration(impact):
        def step(state, key):
            return Dictator(20, w_emp_neg=jnp.where(state.round < 5, impact, 0.0)).step(state, key)

        return jax.lax.scan(step, Dictator(20).init(keys[0]), keys[1:])[0].aspiration

    keys = jax.random.split(jax.random.key(0), 11)
    state = Dictator(20).init(keys[0])
    for number, key in enumerate(keys[1:]):
        state, _ = Dictator(20, w_emp_neg=0.75 * (number < 5)).step(state, key)
    np.testing.assert_array_equal(
        jax.jit(jax.vmap(final_aspiration))(jnp.array([0.25, 0.75]))[1], state.aspiration
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"agents": 101}, "agents must be even"),
        ({"agents": 4}, "peers must be at most 1"),
        ({"agents": 10**7}, "agents must be a whole number from 4 to 4,000,000"),
        ({"rounds": 2.5}, "rounds must be a whole number"),
        ({"w_emp_neg": np.nan}, "w_emp_neg must be from 0 to 1; got nan"),
        ({"w_emp_neg": np.array([0.5, 1.5])}, "w_emp_neg must be from 0 to 1; got 1.5"),
        ({"w_emp_neg": "1"}, "w_emp_neg must be numeric"),
        ({"noise_emp": np.inf}, "noise_emp"),
        ({"aspiration_max": 0.4}, "aspiration_min must not be above aspiration_max"),
        ({"coupled": "no"}, "coupled must be true or false"),
        ({"max_rounds": 99}, "max_rounds must be at least rounds"),
        ({"w_emp_negative": 1}, "did you mean 'w_emp_neg'"),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        Dictator(**fields)
