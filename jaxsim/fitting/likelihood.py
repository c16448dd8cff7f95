"""The likelihood of a public goods experiment."""

import functools
import warnings
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.experiments import Contributions
from jaxsim.fitting.panel import MISSING, Panel
from jaxsim.models.parameters import is_traced
from jaxsim.models.public_goods import PublicGoods

_LEAST_CHANCE = 1e-290  # a smaller one counts as 0, since the gradient holds its reciprocal
_LARGEST_LOG_RATIO = 300.0


def log_likelihood(model: PublicGoods, data: Contributions) -> Any:
    """Σ over people of log Σ over types of share × Π over rounds of P(choice | type, α).

    The belief α follows from the counts that the person's group saw. This is exact for `random_types=True`.
    It is computed in float64 whatever JAX's mode, and works under `grad`, `jit` and `vmap`. Data that the
    model cannot produce gives −inf and, unless the model is traced, a warning with the reason.

    >>> import jaxsim, pandas
    >>> lab = pandas.DataFrame({"g": 1, "p": [1, 2], "r": 1, "x": [0, 9]})
    >>> data = jaxsim.read_contributions(lab, group="g", participant="p", round="r", amount="x", endowment=9)
    >>> bool(np.isclose(log_likelihood(PublicGoods(), data), 2 * np.log(1 / 6)))
    True
    """
    check_pair(model, data)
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
    if not isinstance(model, PublicGoods):
        raise InputError(
            f"a likelihood needs a model such as jaxsim.PublicGoods(); got {type(model).__name__}"
        )
    if not isinstance(data, Contributions):
        raise InputError(
            f"a public goods model needs data from read_contributions; got {type(data).__name__}"
        )
    for name, parameter in model.parameters().items():
        if parameter.kind in ("number", "weights") and np.ndim(getattr(model, name)) != (
            parameter.kind == "weights"
        ):
            raise InputError(f"{name} holds several values; give one model at a time, or use jax.vmap")


def in_float64(model: PublicGoods) -> PublicGoods:
    return jax.tree.map(lambda leaf: leaf.astype(np.float64) if is_traced(leaf) else np.float64(leaf), model)


def chances(model: PublicGoods, panel: Panel) -> Array:
    """float[types, rounds, people]: each type's chance of what the person chose, and 1 for no decision."""

    def play(beliefs: Array, counts: Array) -> tuple[Array, Array]:
        return jax.vmap(model.learn, 1, 1)(beliefs, counts), beliefs

    first = jnp.broadcast_to(jnp.asarray(model.prior)[:, None], panel.counts.shape[1:])
    beliefs = lax.scan(play, first, jnp.asarray(panel.counts))[1]
    table = jax.vmap(jax.vmap(model.choice_probabilities, 1, 2), 0, 1)(beliefs)
    rounds, levels, groups = panel.counts.shape
    turn = np.arange(rounds, dtype=np.int32)[:, None]
    cell = (turn * levels + jnp.maximum(panel.choices, 0)) * groups + panel.group[None]
    chosen = table.reshape(len(table), -1).at[:, cell].get(mode="promise_in_bounds")
    return jnp.where(panel.choices[None] == MISSING, 1, chosen)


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
    weight = model.type_shares()[:, None] * jnp.where(zeros == 0, 1, jnp.where(zeros == 1, lone_zero, 0))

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
    amount = data.endowment * model.levels[panel.choices[turn, person]] / model.levels[-1]
    cause = "the belief gives that level no weight" if shares[0] > 0 else "the model has no Bayesian agents"
    return (
        f"no type can make the choices of {ruled_out[-1].sum():,} of the people, first in row {row} (level "
        f"{amount:g} in round {turn + 1}), as {cause}; a tremble above 0 allows any choice"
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
            value, gradient = jax.value_and_grad(_total)(in_float64(models[0]), panel)
            most = float(np.finfo(dtype).max)
            value, slopes = (
                narrowed(value),
                [narrowed(leaf.clip(-most, most)) for leaf in jax.tree.leaves(gradient)],
            )
        pairs = zip(slopes, jax.tree.leaves(tangents), strict=True)
        return value, functools.reduce(jnp.add, [(slope * step).sum() for slope, step in pairs])

    return total(jax.tree.map(lambda leaf: jnp.asarray(leaf, dtype), model))
