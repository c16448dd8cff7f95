"""The likelihood of a public goods experiment."""

import dataclasses
import functools
import warnings
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.experiments import Contributions
from jaxsim.experiments.rules import require_followed_rules
from jaxsim.fitting.fields import require_one_model
from jaxsim.fitting.public_goods.panel import MISSING, Panel
from jaxsim.models.parameters import is_traced
from jaxsim.models.public_goods import PublicGoods

_LEAST_CHANCE = 1e-290  # a smaller one counts as 0, since the gradient holds its reciprocal
_LARGEST_LOG_RATIO = 300.0


def log_likelihood(model: PublicGoods, data: Contributions) -> float | Array:
    """Σ over people of log Σ over types of share × Π over rounds of P(choice | type, α).

    The belief α follows from the counts that the person's group saw. This is exact for `random_types=True`.
    An amount midway between two levels counts half for each. A subclass may replace `type_shares`,
    `choice_probabilities` and `learn`; one that replaces another rule is refused.

    It is computed in float64 whatever JAX's mode, and works under `grad`, `jit` and `vmap`. Data that the
    model cannot produce gives −inf and, unless the model is traced, a warning with the reason.

    >>> import jaxsim, pandas
    >>> lab = pandas.DataFrame({"g": 1, "p": [1, 2], "r": 1, "x": [0, 9]})
    >>> data = jaxsim.read_contributions(lab, group="g", participant="p", round="r", amount="x", endowment=9)
    >>> bool(np.isclose(log_likelihood(PublicGoods(), data), 2 * np.log(1 / 6)))
    True
    """
    check_pair(model, data)
    check_group_sizes(model, data)
    panel = Panel.of(data, model.levels)
    if is_traced(model):
        return _differentiable(panel, model)
    with jax.enable_x64(True), jax.core.eval_context():  # a concrete model may stand in a user's jit
        by_person = np.asarray(by_person_and_type(in_float64(model), panel)[0])
    if np.isneginf(by_person).any():
        warnings.warn(
            f"the log-likelihood is -inf: {why_impossible(model, data)}", JaxsimWarning, stacklevel=2
        )
    return float(by_person.sum())


def check_pair(model: Any, data: Any) -> None:
    require_followed_rules(model, "a likelihood")
    require_one_model(model)
    if not isinstance(data, Contributions):
        raise InputError(
            f"a public goods model needs data from read_contributions; got {type(data).__name__}"
        )


def check_group_sizes(model: PublicGoods, data: Contributions) -> None:
    """The paper's rules do not read `agents`. A subclass's may, and then hold for that size alone."""
    others = data.group_sizes[data.group_sizes != model.agents]
    if not (others.size and model.changed_rules(PublicGoods)):
        return

    def rules(model: PublicGoods) -> tuple[Array, ...]:
        return model.type_shares(), model.choice_probabilities(model.prior), model.learn(*[model.prior] * 2)

    programs = (
        jax.make_jaxpr(rules)(dataclasses.replace(model, agents=size)) for size in (model.agents, others[0])
    )
    if len(set(map(str, programs))) > 1:
        raise InputError(
            f"{type(model).__name__}'s rules read agents, which is {model.agents}, but a group has "
            f"{others[0]} people; take each size on its own, or read counts.sum() in learn"
        )


def in_float64(model: PublicGoods) -> PublicGoods:
    return _with_floats(model, np.float64)


def _with_floats(model: PublicGoods, dtype: Any) -> PublicGoods:
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, dtype) if _is_float(leaf) else leaf, model)


def _is_float(leaf: Any) -> bool:
    return jnp.issubdtype(getattr(leaf, "dtype", type(leaf)), jnp.floating)


def _as_chances(model: PublicGoods, rule: str, weights: Array, axis: int) -> Array:
    """A run draws in proportion to what a rule returns, which in a subclass need not sum to 1."""
    return weights / weights.sum(axis, keepdims=True) if rule in model.changed_rules(PublicGoods) else weights


def chances(model: PublicGoods, panel: Panel) -> Array:
    """float[types, rounds, people]: each type's chance of what the person chose, and 1 for no decision."""

    def play(beliefs: Array, counts: Array) -> tuple[Array, Array]:
        return jax.vmap(model.learn, 1, 1)(beliefs, counts), beliefs

    first = jnp.broadcast_to(jnp.asarray(model.prior)[:, None], panel.counts.shape[1:])
    beliefs = lax.scan(play, first, jnp.asarray(panel.counts))[1]
    table = jax.vmap(jax.vmap(model.choice_probabilities, 1, 2), 0, 1)(beliefs)
    table = _as_chances(model, "choice_probabilities", table, 2).reshape(len(table), -1)
    rounds, levels, groups = panel.counts.shape
    turn = np.arange(rounds, dtype=np.int32)[:, None]
    cells = (
        (turn * levels + jnp.maximum(choices, 0)) * groups + panel.group[None] for choices in panel.choices
    )
    chosen = sum(table.at[:, cell].get(mode="promise_in_bounds") for cell in cells) / len(panel.choices)
    return jnp.where(panel.choices[:1] == MISSING, 1, chosen)


@jax.jit
def by_person_and_type(model: PublicGoods, panel: Panel) -> tuple[Array, Array]:
    """Each person's log-likelihood, and float[types, people]: the chance of each type given the choices."""
    chance = chances(model, panel)
    # Zeros stay out of the logarithm. A share of 0, or a product's only factor of 0, is multiplied in as it
    # is: the gradient at a bound then says what leaving the bound would gain.
    is_zero = chance < _LEAST_CHANCE
    log_product = jnp.log(jnp.where(is_zero, 1, chance)).sum(1)
    zeros = is_zero.sum(1)
    lone_zero = jnp.where(is_zero, chance - lax.stop_gradient(chance), 0).sum(1)
    shares = _as_chances(model, "type_shares", model.type_shares(), 0)
    weight = shares[:, None] * jnp.where(zeros == 0, 1, jnp.where(zeros == 1, lone_zero, 0))

    possible = (weight > 0).any(0)
    largest = jnp.where(possible, lax.stop_gradient(jnp.where(weight > 0, log_product, -jnp.inf).max(0)), 0)
    joint = weight * jnp.exp(jnp.minimum(log_product - largest[None], _LARGEST_LOG_RATIO))
    total = jnp.where(possible, joint.sum(0), 1)
    return jnp.where(possible, largest + jnp.log(total), -jnp.inf), joint / total[None]


def why_impossible(model: PublicGoods, data: Contributions) -> str:
    """Name the first decision after which no type is left for its maker."""
    panel = Panel.of(data, model.levels)
    with jax.enable_x64(True), jax.core.eval_context():
        exact = in_float64(model)
        chance, shares = np.asarray(jax.jit(chances)(exact, panel)), np.asarray(exact.type_shares())
    ruled_out = np.logical_or.accumulate(chance[shares > 0] < _LEAST_CHANCE, 1).min(0)
    turn, person = np.argwhere(ruled_out)[0]
    row = data.decisions.index[(data.decisions.person == person) & (data.decisions.turn == turn)][0]
    amounts = (
        data.endowment * np.take(model.levels, np.unique(panel.choices[:, turn, person])) / model.levels[-1]
    )
    cause = "the belief gives that level no weight" if shares[0] > 0 else "the model has no Bayesian agents"
    advice = "" if model.changed_rules(PublicGoods) else f", as {cause}; a tremble above 0 allows any choice"
    return (
        f"no type can make the choices of {ruled_out[-1].sum():,} of the people, first in row {row} (level "
        f"{' or '.join(f'{amount:g}' for amount in amounts)} in round {turn + 1}){advice}"
    )


@jax.jit
def _total(model: PublicGoods, panel: Panel) -> Array:
    return by_person_and_type(model, panel)[0].sum()


def _differentiable(panel: Panel, model: PublicGoods) -> Array:
    """JAX transposes outside our float64 context, so the gradient is taken inside it and handed over."""
    dtype = jnp.result_type(float)

    def narrowed(values: Array) -> Array:
        return values.astype(dtype)

    @jax.custom_jvp
    def total(model: PublicGoods) -> Array:
        with jax.enable_x64(True):
            return narrowed(_total(in_float64(model), panel))

    @total.defjvp
    def total_and_slope(models: tuple[PublicGoods], tangents: tuple[PublicGoods]) -> tuple[Array, Array]:
        with jax.enable_x64(True):
            value, gradient = jax.value_and_grad(_total, allow_int=True)(in_float64(models[0]), panel)
            most = float(np.finfo(dtype).max)
            pairs = zip(jax.tree.leaves(gradient), jax.tree.leaves(tangents), strict=True)
            slopes = [(narrowed(slope.clip(-most, most)), step) for slope, step in pairs if _is_float(slope)]
            value = narrowed(value)
        return value, functools.reduce(jnp.add, [(slope * step).sum() for slope, step in slopes])

    return total(_with_floats(model, dtype))
