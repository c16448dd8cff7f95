"""Bayesian herding in a public goods game.

Pereda, "Herd Behaviour in Public Goods Games", arXiv 2401.08428.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim import draws, population
from jaxsim.draws import ordered_sum
from jaxsim.errors import InputError, unknown
from jaxsim.models.base import MAX_ROUNDS, Model
from jaxsim.models.parameters import LARGEST, SMALLEST, is_traced, parameter
from jaxsim.models.results import result
from jaxsim.population import measures, share_to_count, transition
from jaxsim.refusals import refuse_where

TYPES = ("bayesian", "free_rider", "cooperator")
MAX_LEVELS = 256

_OBSERVED_PRIOR = {"prior": (0.10, 0.20, 0.32, 0.20, 0.07, 0.11)}
_OBSERVED_TYPES = {"free_riders": 0.06, "cooperators": 0.05}
PRESETS: dict[str, dict[str, Any]] = {
    "A": {},
    "B": _OBSERVED_PRIOR,
    "C": {**_OBSERVED_PRIOR, **_OBSERVED_TYPES},
    "D": _OBSERVED_TYPES,
}


class PublicGoodsState(NamedTuple):
    """The group between two rounds. A model's `traits` are further fields."""

    belief: Array  # float[levels]: the Dirichlet weights α that all Bayesian agents share
    types: Array  # int[3]: the numbers of Bayesian agents, free riders and cooperators
    round: Array  # int: rounds played


class PublicGoodsInfo(NamedTuple):
    """The choices of one round."""

    counts: Array  # int[levels]: how many agents chose each level
    counts_by_type: Array  # int[3, levels]


class _EvenPrior(tuple):
    """The prior of a model that was given none, which follows `levels` through `dataclasses.replace`."""


def _checked_levels(levels: Any) -> tuple[float, ...]:
    amounts = np.asarray(levels)
    if amounts.dtype.kind not in "iuf" or amounts.ndim != 1 or not 2 <= amounts.size <= MAX_LEVELS:
        raise InputError(f"levels must be a list of 2 to {MAX_LEVELS} amounts")
    if not ((np.abs(amounts) <= LARGEST).all() and (amounts[1:] > amounts[:-1]).all()):
        raise InputError(f"levels must be finite and rising; got {amounts.tolist()}")
    # One type for equal values, or models that compare equal could label their results differently.
    return tuple(amounts.astype(int if (amounts % 1 == 0).all() else float).tolist())


@dataclasses.dataclass(frozen=True)
class PublicGoods(Model, traced=("agents",)):
    """Agents give what they believe the group gives, and update that belief on what they see.

    >>> model = PublicGoods.preset("C")
    >>> state, info = model.step(model.init(jax.random.key(0)), jax.random.key(1))
    >>> state.types.tolist(), int(info.counts.sum())
    ([89, 6, 5], 100)
    """

    agents: int = parameter(100, "size of the group", low=2, high=draws.MAX_TRIALS)
    rounds: int = parameter(14, "rounds to play", low=1, high=MAX_ROUNDS)
    levels: Sequence[float] = parameter(
        (0, 2, 4, 6, 8, 10), f"2 to {MAX_LEVELS} rising amounts that one can give", convert=_checked_levels
    )
    prior: Any = parameter(
        None, "first belief, a weight for each level; 1/2 each if unset", kind="weights", low=0
    )
    free_riders: float = parameter(0.0, "share of agents fixed on the lowest level", low=0, high=1)
    cooperators: float = parameter(0.0, "share of agents fixed on the highest level", low=0, high=1)
    memory: float = parameter(
        1.0, "most observations' worth of belief carried to the next round", low=SMALLEST, allow_inf=True
    )
    tremble: float = parameter(0.0, "chance that any agent picks a level uniformly instead", low=0, high=1)
    random_types: bool = parameter(False, "draw each agent's type, instead of rounding the shares")

    def __post_init__(self) -> None:
        is_unset = self.prior is None or isinstance(self.prior, _EvenPrior)
        super().__post_init__()
        if is_unset:
            object.__setattr__(self, "prior", _EvenPrior((0.5,) * len(self.levels)))
        if np.shape(self.prior)[-1:] != (len(self.levels),):
            given = math.prod(np.shape(self.prior)[-1:])
            raise InputError(f"prior needs one weight for each of the {len(self.levels)} levels; got {given}")
        if not is_traced(self.prior):
            is_empty = np.sum(self.prior, axis=-1) < SMALLEST
            refuse_where(is_empty, f"prior must have a positive sum, at least {SMALLEST:g}")
        if not is_traced(fixed := self.free_riders + self.cooperators):
            message = f"free_riders and cooperators must sum to at most 1; got {np.max(fixed):.8g}"
            refuse_where(fixed > 1 + np.finfo(np.float32).eps, message)

    @classmethod
    def preset(cls, name: str, **fields: Any) -> Self:
        """Build the paper's model A, B, C or D, with any fields changed."""
        if name not in PRESETS:
            raise unknown("preset", name, PRESETS)
        return cls(**{**PRESETS[name], **fields})

    @transition
    def init(self, key: Array) -> PublicGoodsState:
        """Start from the prior, with the agents divided into types."""
        if self.random_types:
            types = draws.multinomial(key, "PublicGoods.types", self.agents, self.type_shares())
        else:
            free_riders = share_to_count(self.free_riders, self.agents)
            others = self.agents - free_riders
            cooperators = jnp.minimum(share_to_count(self.cooperators, self.agents), others)
            types = jnp.stack([others - cooperators, free_riders, cooperators])
        group = PublicGoodsState(jnp.asarray(self.prior, float), types, jnp.int32(0))
        return population.with_traits(group, self.traits(group, key))

    def traits(self, group: PublicGoodsState, key: Array) -> dict[str, Any]:
        """Further state by name. The paper has none."""
        return {}

    @transition
    def step(self, state: PublicGoodsState, key: Array) -> tuple[PublicGoodsState, PublicGoodsInfo]:
        """Play one round: everyone chooses, then the Bayesian agents learn from what they see."""
        state, by_type = self.choose(state, key)
        counts = by_type.sum(0, dtype=by_type.dtype)
        belief = self.learn(state.belief, self.observe(state, counts, key))
        return state._replace(belief=belief, round=state.round + 1), PublicGoodsInfo(counts, by_type)

    def type_shares(self) -> Array:
        """float[3]: the shares of Bayesian agents, free riders and cooperators."""
        bayesian = 1 - (self.free_riders + self.cooperators)
        return jnp.stack([jnp.where(bayesian < 0, 0, bayesian), self.free_riders, self.cooperators])

    def choice_probabilities(self, belief: Array) -> Array:
        """float[3, levels]: each type's chance of each level, (1 − tremble) × its rule + tremble / levels."""
        lowest, highest = np.eye(len(self.levels), dtype=belief.dtype)[[0, -1]]
        rule = jnp.stack([belief / ordered_sum(belief), lowest, highest])
        return (1 - self.tremble) * rule + self.tremble * (1 / len(self.levels))

    def choose(self, state: PublicGoodsState, key: Array) -> tuple[PublicGoodsState, Array]:
        """Draw int[3, levels]: how many of each type choose each level. The state may note the choices."""
        chances = self.choice_probabilities(state.belief)
        return state, draws.multinomials(key, "PublicGoods.choices", state.types, chances)

    def observe(self, state: PublicGoodsState, counts: Array, key: Array) -> Array:
        """The counts c that the Bayesian agents see: those of all choices."""
        return counts

    def learn(self, belief: Array, counts: Array) -> Array:
        """α ← (α + c) / max(1, Σ(α + c) / memory)."""
        evidence = belief + counts.astype(belief.dtype)
        return evidence / jnp.maximum(1, ordered_sum(evidence) * (1 / self.memory))

    @jax.jit
    def expected_counts(self, start: PublicGoodsState | None = None) -> Array:
        """float[rounds, levels]: the exact mean of `counts`, which unlike a sampled count has a gradient.

        Σα is not random and a round's mean counts are linear in α, so the mean follows `learn` itself. That
        need not hold of other rules, so a subclass that changes one is refused. Shares are rounded to agents
        and so have a gradient of 0: differentiate by a float `start.types`.

        >>> PublicGoods(agents=60).expected_counts()[-1].round().tolist()
        [10.0, 10.0, 10.0, 10.0, 10.0, 10.0]
        """
        harmless = {
            "expected_counts",
            "preset",
            "traits",
            "type_shares",
            *([] if start is None else ["init"]),
        }
        if changed := sorted(self.changed_rules(PublicGoods) - harmless):
            raise InputError(
                f"{type(self).__name__} changes {' and '.join(changed)}, and expected counts are exact only "
                "for the paper's rules; take the mean of a sweep's counts"
            )
        if start is None:
            if self.random_types:
                raise InputError("expected counts need random_types=False, or a start state with known types")
            start = self.init(jax.random.key(0))
        agents = start.types.astype(start.belief.dtype)[:, None]

        def mean_round(belief: Array, _: None) -> tuple[Array, Array]:
            counts = (agents * self.choice_probabilities(belief)).sum(0)
            return self.learn(belief, counts), counts

        return lax.scan(mean_round, start.belief, length=self.rounds)[1]

    def labels(self) -> dict[str, Sequence[Any]]:
        return {"level": self.levels, "type": TYPES}

    @result("level", when="every_round")
    def counts(self, state: PublicGoodsState, info: PublicGoodsInfo) -> Array:
        """How many agents chose each level in each round."""
        return info.counts

    @result(when="every_round")
    def mean_contribution(self, state: PublicGoodsState, info: PublicGoodsInfo) -> Array:
        """Mean amount given in each round."""
        total = ordered_sum(info.counts.astype(float) * jnp.asarray(self.levels, float))
        return total / jnp.asarray(self.agents, float)

    @result("type", "level", when="every_round", default=False)
    def counts_by_type(self, state: PublicGoodsState, info: PublicGoodsInfo) -> Array:
        """The counts of each type of agent."""
        return info.counts_by_type

    @result(when="every_round", default=False)
    def polarisation(self, state: PublicGoodsState, info: PublicGoodsInfo) -> Array:
        """The share of the agents on the lowest or the highest level."""
        return measures.polarisation(info.counts.astype(float))

    @result(when="every_round", default=False)
    def conformity(self, state: PublicGoodsState, info: PublicGoodsInfo) -> Array:
        """The share of the agents on the round's most popular level."""
        return measures.conformity(info.counts.astype(float))

    @result(when="against_first", default=False)
    def drift(self, first: PublicGoodsInfo, info: PublicGoodsInfo) -> Array:
        """The squared distance of the round's level shares from those of the first."""
        return measures.drift(first.counts.astype(float), info.counts.astype(float))
