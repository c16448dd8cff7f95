"""The dictator game with social expectations.

Castañón, Campos, Villar and Sánchez, Scientific Reports (2023), doi 10.1038/s41598-023-28659-0. Equation
numbers are the paper's. Amounts are shares of the endowment.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim import draws, population
from jaxsim.errors import InputError
from jaxsim.models.base import MAX_ROUNDS, Model
from jaxsim.models.parameters import is_traced, parameter
from jaxsim.models.results import result
from jaxsim.population import Heard, Network, Pairs, transition
from jaxsim.refusals import refuse_where

PAPER_GRID = dict.fromkeys(("w_nor_pos", "w_nor_neg", "w_emp_pos", "w_emp_neg"), (0.0, 1 / 3, 2 / 3, 1.0))
BIN_EDGES = np.arange(20) / 20
NORMATIVE, EMPIRICAL = "nor", "emp"  # the two kinds of stimulus, as the fields' names spell them


class DictatorState(NamedTuple):
    """Index i is the same agent in every round. A coupled model reads `susceptibility_emp` for both kinds.

    A model's `traits` are further fields. Rules get the same tuple for the dictators or recipients alone.
    """

    aspiration: Array  # float[agents]
    susceptibility_nor: Array  # float[agents]
    susceptibility_emp: Array  # float[agents]
    donation: Array  # float[agents]: the last one as dictator, NaN before the first
    round: Array  # int: rounds played


class DictatorInfo(NamedTuple):
    """Each agent's role and partner in one round."""

    is_dictator: Array  # bool[agents]
    partner: Array  # int[agents]


@dataclasses.dataclass(frozen=True)
class Dictator(Model):
    """Agents learn what to give from what other dictators say and from what they themselves receive.

    >>> import jax
    >>> model = Dictator(agents=10)
    >>> state, info = model.step(model.init(jax.random.key(0)), jax.random.key(1))
    >>> int(info.is_dictator.sum()), int(jnp.isnan(state.donation).sum())
    (5, 5)
    """

    agents: int = parameter(1000, "population, an even number", low=4, high=draws.MAX_TRIALS)
    rounds: int = parameter(100, "rounds to play", low=1, high=MAX_ROUNDS)
    peers: int = parameter(
        2, "Q: others that a dictator hears, at most agents/2 - 1", low=1, high=draws.MAX_TRIALS // 2 - 1
    )
    w_nor_pos: float = parameter(1 / 3, "impact of hearing higher aspirations", low=0, high=1)
    w_nor_neg: float = parameter(1.0, "impact of hearing lower aspirations", low=0, high=1)
    w_emp_pos: float = parameter(1 / 3, "impact of receiving more than hoped", low=0, high=1)
    w_emp_neg: float = parameter(1.0, "impact of receiving less than hoped", low=0, high=1)
    noise_nor: float = parameter(0.05, "standard deviation of the noise on stated aspirations", low=0)
    noise_emp: float = parameter(0.1, "standard deviation of the noise on donations", low=0)
    aspiration_min: float = parameter(0.5, "lowest first aspiration", low=0, high=1)
    aspiration_max: float = parameter(1.0, "highest first aspiration", low=0, high=1)
    susceptibility_max: float = parameter(0.5, "highest first empirical susceptibility", low=0, high=0.5)
    coupled: bool = parameter(True, "one susceptibility for both kinds of stimulus")
    max_rounds: int | None = parameter(
        None, "let a run go on to here until it converges", low=1, high=MAX_ROUNDS
    )
    convergence_tolerance: float = parameter(1e-4, "relative change of the mean aspiration in a round", low=0)
    free_riders: float = parameter(0.0, "share of agents who never give or learn", low=0, high=1)
    network: Any = parameter(None, "graph of who can hear whom", kind="data", convert=Network.convert)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.agents % 2:
            raise InputError(f"agents must be even, so that all can be paired; got {self.agents}")
        if self.peers >= self.agents // 2:
            most = self.agents // 2 - 1
            raise InputError(f"peers must be at most {most} with {self.agents} agents; got {self.peers}")
        if self.max_rounds is not None and self.max_rounds < self.rounds:
            raise InputError(f"max_rounds must be at least rounds ({self.rounds}); got {self.max_rounds}")
        if self.network is not None:
            self.network.require_agents(self.agents)
        low, high = self.aspiration_min, self.aspiration_max
        if not is_traced(low, high):
            refuse_where(low > high, "aspiration_min must not be above aspiration_max")

    @transition
    def init(self, key: Array) -> DictatorState:
        """Draw the first aspirations and susceptibilities (assumptions I to III)."""
        u, v = (draws.uniform(key, f"Dictator.{name}", self.agents).astype(float) for name in ("a", "l"))
        aspiration = self.aspiration_min + (self.aspiration_max - self.aspiration_min) * u
        emp = self.susceptibility_max * v
        nor = emp if self.coupled else self.susceptibility_max - emp
        rank = draws.shuffle(key, "Dictator.free_riders", self.agents)
        is_free_rider = rank < population.share_to_count(self.free_riders, self.agents)
        agents = DictatorState(
            aspiration=jnp.where(is_free_rider, 1, aspiration),
            susceptibility_nor=jnp.where(is_free_rider, 0, nor),
            susceptibility_emp=jnp.where(is_free_rider, 0, emp),
            donation=jnp.full_like(aspiration, jnp.nan),
            round=jnp.int32(0),
        )
        return population.with_traits(agents, self.traits(agents, key))

    def traits(self, agents: DictatorState, key: Array) -> dict[str, Any]:
        """Further state by name, as arrays whose last axis is the agent. The paper has none."""
        return {}

    @transition
    def step(self, state: DictatorState, key: Array) -> tuple[DictatorState, DictatorInfo]:
        """Play one round: dictators hear, learn and give, and then recipients learn."""
        if self.coupled:
            state = state._replace(susceptibility_nor=state.susceptibility_emp)
        pairs = self.pair(state, key)
        dictators, recipients = pairs.split(state)
        dictators = self.listen(dictators, self.hear(state, pairs, key), key)
        dictators = dictators._replace(donation=self.give(dictators, key))
        recipients = self.learn(recipients, self.receive(recipients, dictators.donation), EMPIRICAL)
        state = pairs.merge(state, dictators, recipients)
        return state._replace(round=state.round + 1), DictatorInfo(pairs.is_first, pairs.partner)

    def pair(self, state: DictatorState, key: Array) -> Pairs:
        """Pair the agents at random. The first of each pair is its dictator."""
        return population.pair(key, "Dictator.pairs", self.agents)

    def say(self, speakers: DictatorState, key: Array) -> Array:
        """θ = a (1 + δ_nor), within [0, 1] (Eq. 2)."""
        normal, _ = draws.normal_pair(key, "Dictator.noise", len(speakers.aspiration))
        return jnp.clip(speakers.aspiration * (1 + self.noise_nor * normal.astype(float)), 0, 1)

    def hear(self, state: DictatorState, pairs: Pairs, key: Array) -> Heard:
        """Each dictator hears the θ of the next Q dictators or, in a network, of Q of its neighbours."""
        if self.network is None:
            dictators, _ = pairs.split(state)
            return population.hear_next(self.say(dictators, key), pairs.first, self.peers)
        said = self.say(state, key)
        return population.hear_neighbours(said, pairs.first, self.peers, self.network, key, "Dictator.peers")

    def listen(self, dictators: DictatorState, heard: Heard, key: Array) -> DictatorState:
        """Dictators learn from the opinion that they heard."""
        return self.learn(dictators, self.opinion(dictators, heard), NORMATIVE)

    def opinion(self, dictators: DictatorState, heard: Heard) -> Array:
        """The normative signal: the mean θ heard (Eqs. 3 and 4). One who hears nobody has no stimulus."""
        return heard.mean(otherwise=dictators.aspiration)

    def give(self, dictators: DictatorState, key: Array) -> Array:
        """d = (1 − a) (1 + δ_emp), within [0, 1] (Eq. 7)."""
        _, normal = draws.normal_pair(key, "Dictator.noise", len(dictators.aspiration))
        return jnp.clip((1 - dictators.aspiration) * (1 + self.noise_emp * normal.astype(float)), 0, 1)

    def receive(self, recipients: DictatorState, gift: Array) -> Array:
        """The empirical signal: the donation itself (Eq. 8)."""
        return gift

    def learn(self, agents: DictatorState, signal: Array, kind: str) -> DictatorState:
        """With s = signal − a and the new l: a ← a + (1 − a) l s if s ≥ 0, else a + a l s (Eqs. 6 and 10)."""
        aspiration, stimulus = agents.aspiration, signal - agents.aspiration
        agents = self.sensitise(agents, stimulus, kind)
        susceptibility = agents.susceptibility_nor if kind == NORMATIVE else agents.susceptibility_emp
        room = jnp.where(stimulus >= 0, 1 - aspiration, aspiration)
        return agents._replace(aspiration=aspiration + room * susceptibility * stimulus)

    def sensitise(self, agents: DictatorState, stimulus: Array, kind: str) -> DictatorState:
        """l ← l (1 + W s) (Eqs. 5 and 9), within l_nor + l_emp ≤ 1 (Eq. 1)."""
        growth = 1 + jnp.where(stimulus >= 0, *self.impact(agents, kind)) * stimulus
        nor, emp = agents.susceptibility_nor, agents.susceptibility_emp
        if self.coupled:
            nor = emp = jnp.minimum(emp * growth, 0.5)
        else:
            nor, emp = (nor * growth, emp) if kind == NORMATIVE else (nor, emp * growth)
            total = jnp.maximum(nor + emp, 1)
            nor, emp = nor / total, emp / total
        return agents._replace(susceptibility_nor=nor, susceptibility_emp=emp)

    def impact(self, agents: DictatorState, kind: str) -> tuple[Any, Any]:
        """W for a positive and for a negative stimulus of that kind."""
        return (self.w_nor_pos, self.w_nor_neg) if kind == NORMATIVE else (self.w_emp_pos, self.w_emp_neg)

    def labels(self) -> dict[str, Sequence[Any]]:
        return {"bin": BIN_EDGES.tolist()}

    @result()
    def mean_donation(self, state: DictatorState) -> Array:
        """Mean donation of the agents who have been dictator."""
        return jnp.nanmean(state.donation)

    @result()
    def donation_sd(self, state: DictatorState) -> Array:
        """Standard deviation of those donations."""
        return jnp.nanstd(state.donation)

    @result()
    def final_susceptibility(self, state: DictatorState) -> Array:
        """Mean empirical susceptibility."""
        return state.susceptibility_emp.mean()

    @result(when="last_round")
    def converged(self, before: DictatorState, after: DictatorState) -> Array:
        """Whether the last round changed the mean aspiration by at most the tolerance."""
        # The difference of two float32 means would be mostly rounding at this tolerance.
        change = (after.aspiration - before.aspiration).sum()
        return jnp.abs(change) <= self.convergence_tolerance * before.aspiration.sum()

    @result("bin")
    def donation_histogram(self, state: DictatorState) -> Array:
        """Share of donations in each bin of 0.05."""
        return population.histogram(state.donation, BIN_EDGES)

    @result("bin")
    def susceptibility_histogram(self, state: DictatorState) -> Array:
        """Share of empirical susceptibilities in each bin of 0.05."""
        return population.histogram(state.susceptibility_emp, BIN_EDGES)

    @result("agent", default=False, nan_ok=True)
    def donation(self, state: DictatorState) -> Array:
        """Each agent's last donation."""
        return state.donation

    @result("agent", default=False)
    def aspiration(self, state: DictatorState) -> Array:
        """Each agent's final aspiration."""
        return state.aspiration

    @result("agent", default=False)
    def susceptibility_nor(self, state: DictatorState) -> Array:
        """Each agent's final normative susceptibility."""
        return state.susceptibility_emp if self.coupled else state.susceptibility_nor

    @result("agent", default=False)
    def susceptibility_emp(self, state: DictatorState) -> Array:
        """Each agent's final empirical susceptibility."""
        return state.susceptibility_emp

    @result(when="every_state", default=False)
    def mean_aspiration(self, state: DictatorState) -> Array:
        """Mean aspiration at the start and after each round."""
        return state.aspiration.mean()

    @result(when="every_state", default=False)
    def mean_susceptibility(self, state: DictatorState) -> Array:
        """Mean empirical susceptibility at the start and after each round."""
        return self.final_susceptibility(state)
