import itertools
from dataclasses import replace

import jax
import jax.numpy as jnp
import labs
import numpy as np
import pandas as pd
import pytest
from checks import assert_frequencies
from labs import TRUTH
from midway import rounded_up, with_midway_amounts

import jaxsim
from jaxsim import InputError, JaxsimWarning, PublicGoods, log_likelihood
from jaxsim.fitting.public_goods.coordinates import model_at, values_of


@pytest.fixture(scope="module")
def data():
    return labs.simulated()


def plain_log_likelihood(model, table):
    total, levels = 0, np.array(model.levels)
    for _, group in table.dropna().groupby("group"):
        belief = np.array(model.prior)
        shares = np.array([1 - model.free_riders - model.cooperators, model.free_riders, model.cooperators])
        people = dict.fromkeys(group.participant, shares)
        for _, rows in group.groupby("round"):
            counts = np.zeros(len(levels))
            for person, amount in zip(rows.participant, rows.contribution, strict=True):
                gaps = abs(levels - amount)
                chosen = (gaps == gaps.min()) / (gaps == gaps.min()).sum()
                rule = np.array([belief @ chosen / belief.sum(), chosen[0], chosen[-1]])
                people[person] = people[person] * ((1 - model.tremble) * rule + model.tremble / len(levels))
                counts += chosen
            belief = (belief + counts) / max(1, (belief + counts).sum() / model.memory)
        total += sum(np.log(types.sum()) for types in people.values())
    return total


@pytest.mark.parametrize(
    "fields",
    [{}, {"memory": np.inf, "tremble": 0}, {"free_riders": 0.75, "cooperators": 0.25}, {"memory": 0.5}],
)
def test_it_matches_plain_loops_on_ragged_data(fields):
    table = jaxsim.simulate_contributions(TRUTH, labs.GROUPS).query("group > 5 or round < 4")
    table = table.sample(frac=0.9, random_state=0)
    table["contribution"] = table.contribution.mask(np.arange(len(table)) % 17 == 0)
    model = replace(TRUTH, **fields)
    assert log_likelihood(model, labs.read(table)) == pytest.approx(
        plain_log_likelihood(model, table), rel=1e-12
    )


def test_a_midway_amount_counts_half_for_each_neighbour():
    table = with_midway_amounts(jaxsim.simulate_contributions(TRUTH, labs.GROUPS))
    expected = plain_log_likelihood(TRUTH, table)
    assert log_likelihood(TRUTH, labs.read(table)) == pytest.approx(expected, rel=1e-12)
    thirds = labs.read(table.assign(contribution=table.contribution * 0.3), 3)  # not exact in binary
    assert log_likelihood(TRUTH, thirds) == pytest.approx(expected, rel=1e-12)


def test_it_is_the_distribution_that_the_model_draws_from():
    model = replace(TRUTH, agents=2, rounds=2, levels=(0, 10), prior=(1, 2), memory=1.5)
    outcomes = list(itertools.product((0, 10), repeat=4))
    design = pd.DataFrame({"group": 1, "round": [1, 1, 2, 2], "participant": [1, 2, 1, 2]})
    chances = np.exp(
        [log_likelihood(model, labs.read(design.assign(contribution=list(gifts)))) for gifts in outcomes]
    )
    assert chances.sum() == pytest.approx(1)
    drawn = jaxsim.simulate_contributions(model, 50_000).contribution.to_numpy().reshape(-1, 4)
    assert_frequencies(np.bincount(drawn // 10 @ [8, 4, 2, 1]), chances)


@pytest.mark.parametrize(
    "fields",
    [
        {"memory": 6.5},
        {"memory": np.inf},
        {"memory": 6.5, "free_riders": 0, "cooperators": 0},
        {"memory": 6.5, "free_riders": 0.75, "cooperators": 0.25},
        {"memory": 6.5, "tremble": 0},
        {"memory": 6.5, "prior": (0, 1, 1, 1, 1, 1)},
    ],
)
def test_the_gradient_matches_finite_differences_also_on_a_bound(fields):
    model = replace(TRUTH, **fields)
    data = labs.simulated(model)
    gradient = values_of(jax.grad(log_likelihood)(model, data))
    values = values_of(model)
    for place, slope in enumerate(gradient):
        step = np.eye(len(values))[place] * (-1e-7 if values[place] >= 0.25 else 1e-7)
        here, near, far = (log_likelihood(model_at(model, values + n * step), data) for n in range(3))
        assert slope == pytest.approx((4 * near - 3 * here - far) / (2 * step[place]), rel=1e-3, abs=1e-3)


def test_it_works_under_jit_and_vmap_and_ignores_x64(data):
    def at(tremble):
        return log_likelihood(replace(TRUTH, tremble=tremble), data)

    expected = [at(0.1), at(0.3)]
    np.testing.assert_allclose(jax.jit(jax.vmap(at))(jnp.array([0.1, 0.3])), expected, rtol=1e-6)
    np.testing.assert_allclose(jax.jit(log_likelihood)(TRUTH, data), jax.jit(lambda: at(0.2))(), rtol=1e-6)
    with jax.enable_x64(True):
        assert at(0.1) == expected[0]


def test_a_belief_too_small_for_float32_still_counts():
    table = jaxsim.simulate_contributions(PublicGoods(rounds=30, free_riders=1), 1)
    table.loc[table.index[-1], "contribution"] = 4
    expected = plain_log_likelihood(PublicGoods(), table)
    assert jax.jit(log_likelihood)(PublicGoods(), labs.read(table)) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"prior": (1, 0, 1, 1, 1, 1)}, "level 2 in round 1.*no weight"),
        ({"free_riders": 1}, "no Bayesian agents"),
    ],
)
def test_impossible_data_gives_minus_infinity_and_the_reason(data, fields, reason):
    model = PublicGoods(**fields)
    with pytest.warns(JaxsimWarning, match=f"first in row.*{reason}"):
        assert log_likelihood(model, data) == -np.inf
    value, gradient = jax.value_and_grad(log_likelihood)(model, data)
    assert value == -np.inf
    assert np.isfinite(values_of(gradient)).all()


def test_wrong_arguments(data):
    for model, source in [
        (jaxsim.Dictator(), data),
        (TRUTH, pd.DataFrame()),
        (PublicGoods(memory=[1, 2]), data),
    ]:
        with pytest.raises(InputError):
            log_likelihood(model, source)


def test_fraser_and_nettle(outside_data):
    model, data = PublicGoods.preset("C", tremble=0.1), labs.fraser_nettle(outside_data)
    assert log_likelihood(model, data) == pytest.approx(-3918.58, abs=5e-3)
    assert log_likelihood(model, rounded_up(data)) == pytest.approx(-4081.008, abs=5e-4)
