import dataclasses
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from checks import LEAST_P, assert_frequencies, assert_mean
from playing import play
from scipy import stats

import jaxsim
from jaxsim import InputError, PublicGoods
from jaxsim.population import share_to_count


def plain_choices(model, belief, kinds, rng, runs):
    """Each agent's level in many runs, agent by agent, written from the rules."""
    top = len(belief) - 1
    for kind in kinds:
        intended = [rng.choice(top + 1, runs, p=belief / belief.sum()), 0, top][kind]
        yield np.where(rng.random(runs) < model.tremble, rng.integers(top + 1, size=runs), intended)


def test_a_round_has_the_distribution_of_a_plain_loop_over_agents():
    model = PublicGoods(7, levels=(0, 1, 2), prior=(1, 0, 3), free_riders=0.3, cooperators=0.1, tremble=0.3)
    start, runs = model.init(jax.random.key(0)), 100_000
    _, info = jax.vmap(model.step, (None, 0))(start, jax.random.split(jax.random.key(1), runs))
    choices = plain_choices(
        model, np.array(model.prior), [0, 0, 0, 0, 1, 1, 2], np.random.default_rng(0), runs
    )
    outcomes = [np.asarray(info.counts) @ [0, 1, 8], sum(np.array([0, 1, 8])[choice] for choice in choices)]
    table = np.array([np.bincount(outcome, minlength=64) for outcome in outcomes])
    assert stats.chi2_contingency(table[:, table.sum(0) > 20]).pvalue > LEAST_P


@pytest.mark.parametrize("memory", [0.5, 1, 250, np.inf])
def test_belief_equals_a_plain_loop_on_the_same_counts(memory):
    model = PublicGoods.preset("C", memory=memory, tremble=0.05)
    _, (states, infos) = play(model, jax.random.key(0))
    belief = list(model.prior)
    for found, counts in zip(states.belief, infos.counts, strict=True):
        for level in np.repeat(range(6), counts):
            belief[level] += 1
        belief = [weight / max(1, sum(belief) / memory) for weight in belief]
        np.testing.assert_allclose(found, belief, rtol=2e-6)
    assert states.round.tolist() == list(range(1, 15))


@pytest.mark.parametrize(
    ("preset", "fields", "expected"),
    [
        ("A", {}, 0.333),
        ("C", {}, 0.843),
        ("C", {"agents": 1000, "free_riders": 0.006, "cooperators": 0.005}, 0.323),
        ("C", {"agents": 1000}, 0.845),
    ],
)
def test_reference_polarisation(preset, fields, expected):
    model = PublicGoods.preset(preset, **fields)
    share = jaxsim.sweep(model, replications=20_000).counts.values[:, -1, [0, -1]].sum(1) / model.agents
    assert_mean(share, expected, share.std() / np.sqrt(20_000), rounding=5e-4)


@pytest.mark.parametrize(("memory", "expected"), [(1, 0.099), (np.inf, 0.013)])
def test_reference_drift(memory, expected):
    shares = jaxsim.sweep(PublicGoods(memory=memory), replications=20_000).counts.values / 100
    drift = np.square(shares[:, -1] - shares[:, 0]).sum(1)
    assert_mean(drift, expected, drift.std() / np.sqrt(20_000), rounding=5e-4)


@pytest.mark.parametrize(
    "fields",
    [{}, {"memory": np.inf}, {"memory": 150, "tremble": 0.2}, {"agents": 4_000_000, "tremble": 1e-6}],
)
def test_mean_counts_are_the_exact_expected_counts(fields):
    model = PublicGoods.preset("C", **fields)
    expected, belief = [], np.array(model.prior)
    for _ in range(model.rounds):
        intended = 0.89 * belief / belief.sum() + [0.06, 0, 0, 0, 0, 0.05]
        expected.append(model.agents * ((1 - model.tremble) * intended + model.tremble / 6))
        belief = (belief + expected[-1]) / max(1, (belief + expected[-1]).sum() / model.memory)
    np.testing.assert_allclose(model.expected_counts(), expected, rtol=1e-5)
    assert_mean(jaxsim.sweep(model, replications=20_000).counts, expected)


def test_gradients_of_expected_counts_match_finite_differences():
    def outcome(model):
        return model.expected_counts()[-1, 0]

    with jax.enable_x64(True):
        model = PublicGoods.preset("C", memory=150, tremble=0.1)
        gradient = jax.grad(outcome)(model)
        for name, direction in [
            ("memory", 1),
            ("tremble", 1),
            ("prior", np.eye(6)[0]),
            ("prior", np.eye(6)[2]),
        ]:
            up, down = (
                outcome(dataclasses.replace(model, **{name: np.array(getattr(model, name)) + h * direction}))
                for h in (1e-5, -1e-5)
            )
            assert np.sum(np.asarray(getattr(gradient, name)) * direction) == pytest.approx(
                float(up - down) / 2e-5, 1e-5
            )
    assert all(
        np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.grad(outcome)(PublicGoods(memory=np.inf)))
    )


@pytest.mark.parametrize("name", ["A_100", "A_1000", "C_100", "C_1000"])
def test_the_authors_runs_look_like_ours_but_not_like_endless_memory(outside_data, name):
    table = pd.read_csv(outside_data / "pereda_runs" / f"{name}.csv")
    theirs = (
        table.sort_values(["replicationNumber", "round", "contribution"])
        .frequency.to_numpy()
        .reshape(100, 14, 6)
    )
    preset, agents = name[0], int(name[2:])
    fixed = {"free_riders": 6 / agents, "cooperators": 5 / agents} if preset == "C" else {}
    runs = jaxsim.sweep(
        PublicGoods.preset(preset, agents=agents, **fixed), {"memory": [1, np.inf]}, replications=10_000
    )

    def features(counts):
        shares = counts / counts.sum(-1, keepdims=True)
        drift, last_step = (np.square(shares[:, -1] - shares[:, start]).sum(1) for start in (0, -2))
        return np.column_stack([drift, last_step, shares[:, -1]]).round(9)

    short, endless = (
        stats.ks_2samp(features(theirs), features(ours)).pvalue.min() for ours in runs.counts.values
    )
    assert short > 1e-4
    assert endless < 1e-10


@pytest.mark.parametrize("random_types", [False, True])
@pytest.mark.parametrize("agents", [3, 10**6])
def test_counts_sum_to_the_agents(agents, random_types):
    rng = np.random.default_rng(agents)
    points = pd.DataFrame({f"prior_{level}": rng.choice([0, 1e-12, 1, 1e12], 300) for level in range(5)})
    points["free_riders"] = rng.choice([0, 0.5, 1, 0.37], 300)
    points["cooperators"] = (1 - points.free_riders) * rng.choice([0, 1, 0.4], 300)
    points["memory"] = rng.choice([1e-15, 1, 77, np.inf], 300)
    points["tremble"] = rng.choice([0, 1e-9, 0.3, 1], 300)
    runs = jaxsim.sweep(PublicGoods(agents, random_types=random_types), points, record=["counts_by_type"])
    assert (runs.counts_by_type >= 0).all()
    assert (runs.counts.sum("level") == agents).all()
    assert (runs.counts_by_type.sum("type") == runs.counts).all()
    assert (runs.counts_by_type.sum("level").std("round") == 0).all()
    np.testing.assert_allclose(
        runs.mean_contribution, (runs.counts * runs.level).sum("level") / agents, rtol=1e-6
    )


def test_random_types_are_drawn_independently():
    model = PublicGoods(4, free_riders=0.2, cooperators=0.05, random_types=True)
    types = np.asarray(jax.vmap(model.init)(jax.random.split(jax.random.key(0), 50_000)).types)
    outcomes = [(4 - riders - givers, riders, givers) for riders in range(5) for givers in range(5)]
    observed = np.bincount(types @ [0, 5, 1], minlength=25)
    assert_frequencies(observed, stats.multinomial(4, [0.75, 0.2, 0.05]).pmf(outcomes))


def test_cooperators_take_what_is_left():
    assert PublicGoods(3, free_riders=0.5, cooperators=0.5).init(jax.random.key(0)).types.tolist() == [
        0,
        2,
        1,
    ]


@pytest.mark.parametrize("agents", [2, 50, 100, 333, 1000, 999_999, 10**6, 4 * 10**6])
def test_shares_round_half_up(agents):
    shares = [Fraction(thousandths, 1000) for thousandths in range(1001)]
    exact = np.array([int(share * agents + Fraction(1, 2)) for share in shares])
    found = np.asarray(share_to_count(jnp.array([float(share) for share in shares]), agents))
    # Only a product that float32 cannot tell from a half may count as one.
    near_half = np.array([Fraction(1, 2) - share * agents % 1 < share * agents / 2**23 for share in shares])
    assert ((found == exact) | (near_half & (found == exact + 1))).all()
    assert agents > 1000 or (found == exact).all()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"agents": 1}, "agents"),
        ({"levels": (0, 5, 5)}, "levels must be finite and rising"),
        ({"levels": (1,)}, "levels must be a list of 2"),
        ({"prior": (1, 2)}, "one weight for each of the 6 levels"),
        ({"prior": (0,) * 6}, "prior must have a positive sum"),
        ({"prior": (1, 1, 1, 1, 1, -1)}, "prior must be from 0"),
        ({"free_riders": 0.6, "cooperators": 0.5}, "sum to at most 1"),
        ({"memory": 0}, "memory"),
        ({"tremble": 1.1}, "tremble"),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        PublicGoods(**fields)
