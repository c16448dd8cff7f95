"""Variants of the dictator model. Those that change different rules combine by inheritance."""

import dataclasses
import math
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxsim import PAPER_GRID, Dictator, DictatorState, InputError, draws, parameter, population, result
from jaxsim.population import Heard, Pairs


@dataclasses.dataclass(frozen=True)
class PersonalNorms(Dictator):
    """A dictator weighs what it hears against a norm of its own: its first aspiration."""

    conviction: float = parameter(0.5, "weight of one's own norm", low=0, high=1)

    def traits(self, agents: DictatorState, key: Array) -> dict[str, Any]:
        return super().traits(agents, key) | {"norm": agents.aspiration}

    def opinion(self, dictators: Any, heard: Heard) -> Array:
        return (1 - self.conviction) * super().opinion(dictators, heard) + self.conviction * dictators.norm


@dataclasses.dataclass(frozen=True)
class Homophily(Dictator):
    """A dictator listens only to those whose θ is close to its own aspiration."""

    tolerance: float = parameter(0.1, "largest distance of a stated aspiration that counts", low=0, high=1)

    def listen(self, dictators: DictatorState, heard: Heard, key: Array) -> DictatorState:
        close = heard.only(lambda said: jnp.abs(said - dictators.aspiration) <= self.tolerance)
        return super().listen(dictators, close, key)


@dataclasses.dataclass(frozen=True)
class Coevolving(Dictator):
    """Each agent keeps Q contacts, and a dictator may replace the one that it least agrees with."""

    rewiring: float = parameter(0.5, "chance that a dictator replaces its farthest contact", low=0, high=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network is not None:
            raise InputError(f"{type(self).__name__} draws its own contacts, so it takes no network")

    def traits(self, agents: DictatorState, key: Array) -> dict[str, Any]:
        everyone = jnp.broadcast_to(jnp.arange(self.agents, dtype=jnp.int32), (self.peers, self.agents))
        contacts = population.others(key, "Coevolving.contacts", everyone, self.agents)
        return super().traits(agents, key) | {"contacts": tuple(contacts)}

    def hear(self, state: Any, pairs: Pairs, key: Array) -> Heard:
        dictators, _ = pairs.split(state)
        return population.hear_contacts(self.say(state, key), pairs.first, dictators.contacts)

    def listen(self, dictators: Any, heard: Heard, key: Array) -> DictatorState:
        farthest = heard.argmax(lambda said: jnp.abs(said - dictators.aspiration))
        rewires = draws.uniform(key, "Coevolving.rewires", len(farthest)).astype(float) < self.rewiring
        stranger = population.others(key, "Coevolving.strangers", heard.listeners, self.agents)
        contacts = tuple(
            jnp.where(rewires & (farthest == nth), stranger, contact)
            for nth, contact in enumerate(dictators.contacts)
        )
        return super().listen(dictators._replace(contacts=contacts), heard, key)

    @result(nan_ok=True)
    def assortment(self, state: Any) -> Array:
        """Correlation, over agents, of the final aspiration with the mean of the contacts'."""
        return jnp.corrcoef(state.aspiration, state.aspiration[jnp.stack(state.contacts)].mean(0))[0, 1]


@dataclasses.dataclass(frozen=True)
class Heterogeneous(Dictator):
    """Each agent has impact levels W of its own, drawn once around the model's."""

    w_spread: float = parameter(0.25, "largest distance of an agent's W from the model's", low=0, high=1)

    def traits(self, agents: DictatorState, key: Array) -> dict[str, Any]:
        def own(name: str) -> Array:
            u = draws.uniform(key, f"Heterogeneous.{name}", self.agents).astype(float)
            return jnp.clip(getattr(self, name) + self.w_spread * (2 * u - 1), 0, 1)

        return super().traits(agents, key) | {name: own(name) for name in PAPER_GRID}

    def impact(self, agents: DictatorState, kind: str) -> tuple[Array, Array]:
        return getattr(agents, f"w_{kind}_pos"), getattr(agents, f"w_{kind}_neg")


@dataclasses.dataclass(frozen=True)
class Subsidy(Dictator):
    """A third party tops each donation up, so the recipient learns from more than was given."""

    subsidy: float = parameter(0.5, "what is added, as a share of the donation", low=0)
    subsidy_rounds: float = parameter(math.inf, "first rounds that have the subsidy", low=0, allow_inf=True)

    def receive(self, recipients: DictatorState, gift: Array) -> Array:
        rate = jnp.where(recipients.round.astype(float) + 1 <= self.subsidy_rounds, self.subsidy, 0)
        return super().receive(recipients, jnp.minimum(1, (1 + rate) * gift))
