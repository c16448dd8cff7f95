"""A fit follows a subclass's own rules, or refuses it."""

import itertools
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import labs
import numpy as np
import pandas as pd
import pytest
from checks import ERRORS, assert_frequencies, assert_mean
from labs import TRUTH

import jaxsim
from jaxsim import Dictator, InputError, PublicGoods, log_likelihood
from jaxsim.fitting.public_goods import rivals


@dataclass(frozen=True)
class Conformist(PublicGoods):
    """Changes each rule that is followed. The first two return weights that do not sum to 1."""

    power: float = jaxsim.parameter(2.0, low=0)
    attention: float = 0.5
    idle: float = 0.3

    def type_shares(self):
        return super().type_shares() * jnp.array([1.0, 0.8, 1.0])

    def choice_probabilities(self, belief):
        return 2 * super().choice_probabilities(belief**self.power)

    def learn(self, belief, counts):
        return super().learn(belief, self.attention * counts.astype(belief.dtype))


@dataclass(frozen=True)
class Shaken(PublicGoods):
    later_tremble: float = 0.5

    def step(self, state, key):
        tremble = jnp.where(state.round >= 5, self.later_tremble, self.tremble)
        return PublicGoods.step(replace(self, tremble=tremble), state, key)


@dataclass(frozen=True)
class Primed(PublicGoods):
    def init(self, key):
        return super().init(key)._replace(belief=jnp.arange(1.0, 7.0))


@dataclass(frozen=True)
class Averaging(PublicGoods):
    def learn(self, belief, counts):
        return belief + counts.astype(belief.dtype) / self.agents


@dataclass(frozen=True)
class Relabelled(PublicGoods):
    order: jax.Array = jaxsim.parameter(None, kind="data")

    def learn(self, belief, counts):
        return super().learn(belief, counts[self.order])


CONFORMIST = Conformist(**vars(TRUTH))


@pytest.fixture(scope="module")
def data():
    return labs.simulated(CONFORMIST)


@pytest.fixture(scope="module")
def fitted(data):
    bounds = {"power": (0.5, 4), "idle": (0, 1)}
    return jaxsim.fit(replace(CONFORMIST, power=1), data, fixed="memory", bounds=bounds, draws=39)


def test_the_likelihood_is_the_distribution_that_the_subclass_draws_from():
    model = replace(CONFORMIST, agents=2, rounds=2, levels=(0, 10), prior=(1, 2), memory=1.5)
    design = pd.DataFrame({"group": 1, "round": [1, 1, 2, 2], "participant": [1, 2, 1, 2]})
    tables = [design.assign(contribution=list(gifts)) for gifts in itertools.product((0, 10), repeat=4)]
    chances = np.exp([log_likelihood(model, labs.read(table)) for table in tables])
    assert chances.sum() == pytest.approx(1)
    drawn = jaxsim.simulate_contributions(model, 50_000).contribution.to_numpy().reshape(-1, 4)
    assert_frequencies(np.bincount(drawn // 10 @ [8, 4, 2, 1]), chances)


def test_an_own_field_is_fitted_within_its_bounds(fitted, data):
    assert type(fitted.model) is Conformist
    assert abs(fitted.model.power - 2) < ERRORS * fitted.draws.power.std() < 1
    assert fitted.log_likelihood == pytest.approx(log_likelihood(fitted.model, data))
    assert fitted.log_likelihood >= log_likelihood(CONFORMIST, data)
    assert "Held, as they were given no bounds: attention=0.5." in repr(fitted)


def test_a_field_without_effect_is_named(fitted):
    found = fitted.estimates
    assert list(found.index[found.note == "the data cannot tell it"]) == ["idle"]
    assert (found.low.idle, found.high.idle) == (0, 1)


def test_bounds_that_are_too_tight_are_noted(data):
    bounds = {"power": (0.5, 1), "idle": (0, 1)}
    found = jaxsim.fit(CONFORMIST, data, bounds=bounds, draws=0, compare=False).estimates
    assert (found.estimate.power, found.note.power) == (1, "against a bound; widen it")


def test_predictions_follow_the_subclass(fitted):
    means = jaxsim.sweep(fitted.model, replications=4000, seed=1).mean_contribution
    assert_mean(means, fitted.by_round[rivals.FITTED].to_numpy(), means.std("replication").values / 130)


def test_the_papers_presets_keep_the_papers_rules(fitted, data):
    expected = log_likelihood(PublicGoods.preset("C", tremble=0.1), data)
    assert fitted.comparison.log_likelihood["paper's C, tremble 0.1"] == pytest.approx(expected)


@pytest.mark.parametrize(("model", "rule"), [(Shaken(), "step"), (Primed(), "init")])
def test_other_rules_are_refused_by_name(data, model, rule):
    for call in (log_likelihood, jax.grad(log_likelihood), jaxsim.fit):
        with pytest.raises(InputError, match=f"{type(model).__name__} replaces {rule}"):
            call(model, data)
    with pytest.raises(InputError, match=f"replaces {rule}"):
        jaxsim.simulate_contributions(model, 2)


def test_a_rule_that_reads_agents_holds_for_that_size_alone(data):
    assert log_likelihood(replace(CONFORMIST, agents=100), data) == log_likelihood(CONFORMIST, data)
    with pytest.raises(InputError, match="read agents, which is 100, but a group has 4"):
        log_likelihood(Averaging(), data)
    mixed = jaxsim.simulate_contributions(TRUTH, labs.GROUPS).query("group > 1 or participant > 1")
    with pytest.raises(InputError, match="read agents, which is 4, but a group has 3"):
        jaxsim.fit(Averaging(), labs.read(mixed))


def test_whole_numbers_in_a_data_field_stay_whole(data):
    model = Relabelled(**vars(TRUTH), order=np.arange(6))
    value, gradient = jax.value_and_grad(log_likelihood, allow_int=True)(model, data)
    assert log_likelihood(model, data) == pytest.approx(log_likelihood(TRUTH, data)) == float(value)
    assert np.isfinite(gradient.tremble)


@dataclass(frozen=True)
class Taxed(Dictator):
    cuts: float = jaxsim.parameter(0.0, "share of each gift that is lost", low=0, high=1)
    floor: float = 0.0

    def donation(self, state):
        return jnp.where(self.floor < 0, jnp.nan, (1 - self.cuts) * state.donation)


def test_a_dictators_own_field_and_result():
    model = Taxed(agents=200, rounds=30)
    gifts = jaxsim.sweep(replace(model, cuts=0.4), record=["donation"]).donation.values.ravel()
    data = jaxsim.read_donations(pd.DataFrame({"gift": (20 * gifts).round()}), amount="gift", endowment=20)
    fit = jaxsim.fit(model, data, bounds={"cuts": (0, 1)}, runs=2000)
    assert type(fit.model) is Taxed
    assert abs(fit.model.cuts - 0.4) < ERRORS * fit.draws.cuts.std() < 0.25
    assert "no bounds: floor=0.0." in repr(fit)
    with pytest.raises(InputError, match="every donation is NaN at floor=-"):
        jaxsim.fit(model, data, bounds={"floor": (-1, 1)}, runs=500)
