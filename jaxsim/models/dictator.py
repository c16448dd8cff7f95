"""The dictator game with social expectations.

Castañón, Campos, Villar and Sánchez, Scientific Reports (2023), doi 10.1038/s41598-023-28659-0. Equation
numbers are the paper's. Amounts are shares of the endowment.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim import draws
from jaxsim.draws import times
from jaxsim.errors import InputError
from jaxsim.models.base import MAX_ROUNDS, Model
from jaxsim.models.parameters import is_traced, parameter
from jaxsim.models.results import result
from jaxsim.population.network import Network
from jaxsim.population.shares import share_to_count

PAPER_GRID = dict.fromkeys(("w_nor_pos", "w_nor_neg", "w_emp_pos", "w_emp_neg"), (0.0, 1 / 3, 2 / 3, 1.0))
BIN_EDGES = np.arange(20) / 20


class DictatorState(NamedTuple):
    """Index i is the same agent in every round. A coupled model reads `susceptibility_emp` for both kinds."""

    aspiration: Array  # float[agents]
    susceptibility_nor: Array  # float[agents]
    susceptibility_emp: Array  # float[agents]
    donation: Array  # float[agents]: the last one as dictator, NaN before the first
    round: Array  # int: rounds played


class DictatorInfo(NamedTuple):
    is_dictator: Array  # bool[agents]
    partner: Array  # int[agents]


class DictatorDraws(NamedTuple):
    """All the chance in one round."""

    order: Array  # int[agents]: the dictators, then their recipients
    normal_nor: Array  # float[pairs] by dictator; with a network, float[agents] by agent
    normal_emp: Array  # float[pairs]
    heard: Array | None  # with a network, int[peers, pairs]: whom each dictator hears, −1 for nobody


@dataclasses.dataclass(frozen=True)
class Dictator(Model):
    """Agents learn what to give from what other dictators say and from what they themselves receive.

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
        if self.network is not None and self.network.agents != self.agents:
            raise InputError(f"network has {self.network.agents} nodes, but agents is {self.agents}")
        low, high = self.aspiration_min, self.aspiration_max
        if not is_traced(low, high) and np.any(low > high):
            raise InputError("aspiration_min must not be above aspiration_max")

    @jax.jit
    def init(self, key: Array) -> DictatorState:
        """Draw the first aspirations and susceptibilities (assumptions I to III)."""
        free_rider = draws.shuffle(key, 1, self.agents) < share_to_count(self.free_riders, self.agents)
        width = self.aspiration_max - self.aspiration_min
        aspiration = self.aspiration_min + times(width, draws.uniform(key, 2, self.agents).astype(float))
        emp = times(self.susceptibility_max, draws.uniform(key, 3, self.agents).astype(float))
        nor = emp if self.coupled else self.susceptibility_max - emp
        return DictatorState(
            aspiration=jnp.where(free_rider, 1, aspiration),
            susceptibility_nor=jnp.where(free_rider, 0, nor),
            susceptibility_emp=jnp.where(free_rider, 0, emp),
            donation=jnp.full_like(aspiration, jnp.nan),
            round=jnp.int32(0),
        )

    @jax.jit
    def step(self, state: DictatorState, key: Array) -> tuple[DictatorState, DictatorInfo]:
        """Play one round."""
        return self.update(state, self.draw(key))

    def draw(self, key: Array) -> DictatorDraws:
        """Draw a round's chance. It depends on no number of the model, so a sweep's cells share it."""
        pairs = self.agents // 2
        order = draws.shuffle(key, 4, self.agents)
        if self.network is None:
            return DictatorDraws(order, *draws.normal_pair(key, 5, pairs), None)
        normal_nor, normal_emp = draws.normal_pair(key, 5, self.agents)
        first, end = (_at(self.network.offsets, order[:pairs] + shift)[None] for shift in (0, 1))
        picks = draws.below(key, 6, jnp.broadcast_to(end - first, (self.peers, pairs)))
        heard = jnp.where(end > first, _at(self.network.neighbours, first + picks), -1)
        return DictatorDraws(order, normal_nor, normal_emp[:pairs], heard)

    def update(self, state: DictatorState, drawn: DictatorDraws) -> tuple[DictatorState, DictatorInfo]:
        """Play one round with the given chance: dictators hear, learn and give, then recipients learn."""
        pairs = self.agents // 2
        dictators = drawn.order[:pairs]
        agents = (state.aspiration, state.susceptibility_nor, state.susceptibility_emp)

        opinion = self._mean_opinion(state.aspiration, drawn)
        givers = jax.tree.map(lambda trait: _at(trait, dictators), agents)
        giver_aspiration, _, _ = self._learn(givers, opinion, True)
        gift = _blur(1 - giver_aspiration, self.noise_emp, drawn.normal_emp)  # Eq. 7

        # Everyone learns once a round. Looking up one's own pair is far faster than scattering to agents.
        place = draws.invert(drawn.order)
        is_dictator = place < pairs
        pair = jnp.where(is_dictator, place, place - pairs)
        signal = jnp.where(is_dictator, _at(opinion, pair), _at(gift, pair))
        learned = self._learn(agents, signal, is_dictator)
        # Not `pair` again: XLA would store a look-up that two results share, which is slower than two.
        donation = jnp.where(is_dictator, _at(gift, jnp.minimum(place, pairs - 1)), state.donation)
        partner = _at(drawn.order, jnp.where(is_dictator, pair + pairs, pair))
        return DictatorState(*learned, donation, state.round + 1), DictatorInfo(is_dictator, partner)

    def _mean_opinion(self, aspiration: Array, drawn: DictatorDraws) -> Array:
        """The mean of the stated aspirations θ (Eq. 2) that each dictator hears (Eq. 4)."""
        pairs = self.agents // 2
        dictators = drawn.order[:pairs]
        if drawn.heard is None:
            stated = _blur(_at(aspiration, dictators), self.noise_nor, drawn.normal_nor)
            # From the second dictator on and round again, so that dictator i hears Q in a row from i.
            ahead = lax.iota(jnp.int32, pairs + self.peers - 1) + 1
            stated = _at(stated, jnp.where(ahead < pairs, ahead, ahead - pairs))
        else:
            stated = _blur(aspiration, self.noise_nor, drawn.normal_nor)

        def hear(peer: Array | int) -> Array:
            if drawn.heard is None:
                return lax.dynamic_slice_in_dim(stated, peer, pairs, allow_negative_indices=False)
            return _at(stated, jnp.maximum(drawn.heard[peer], 0))

        # Written out, look-ups fuse into one pass over the dictators. A loop adds the rest, 8 at a time.
        loose = self.peers if self.peers <= 24 else self.peers % 8 + 8
        total = sum((hear(peer) for peer in range(1, loose)), hear(0))
        if loose < self.peers:
            eights = jnp.arange(loose, self.peers, 8, dtype=jnp.int32)
            total, _ = lax.scan(
                lambda total, at: (sum((hear(at + k) for k in range(8)), total), None), total, eights
            )
        mean = times(total, 1 / self.peers)
        if drawn.heard is not None:
            mean = jnp.where(drawn.heard[0] < 0, _at(aspiration, dictators), mean)
        return lax.optimization_barrier(mean)  # or the sum is redone for each use

    def _learn(
        self, agents: tuple[Array, Array, Array], signal: Array, normative: Array | bool
    ) -> tuple[Array, Array, Array]:
        """Learn from the stimulus s = signal − a (Eqs. 5 and 6 if normative, else Eqs. 9 and 10).

        l ← l (1 + W s), within l_nor + l_emp ≤ 1 (Eq. 1). Then a ← a + (1 − a) l s if s ≥ 0, else a + a l s.
        """
        aspiration, nor, emp = agents
        stimulus = signal - aspiration
        positive = stimulus >= 0
        w_pos = jnp.where(normative, self.w_nor_pos, self.w_emp_pos)
        w_neg = jnp.where(normative, self.w_nor_neg, self.w_emp_neg)
        growth = 1 + times(jnp.where(positive, w_pos, w_neg), stimulus)
        if self.coupled:
            emp = emp * growth
            nor = emp = susceptibility = jnp.where(emp > 0.5, 0.5, emp)
        else:
            nor, emp = jnp.where(normative, nor * growth, nor), jnp.where(normative, emp, emp * growth)
            total = jnp.where(nor + emp > 1, nor + emp, 1)
            nor, emp = nor / total, emp / total
            susceptibility = jnp.where(normative, nor, emp)
        room = jnp.where(positive, 1 - aspiration, aspiration)
        return aspiration + times(room * susceptibility, stimulus), nor, emp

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
        return _histogram(state.donation)

    @result("bin")
    def susceptibility_histogram(self, state: DictatorState) -> Array:
        """Share of empirical susceptibilities in each bin of 0.05."""
        return _histogram(state.susceptibility_emp)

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


def _at(values: Array, index: Array) -> Array:
    return jnp.asarray(values).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _blur(amount: Array, noise: float, normal: Array) -> Array:
    """clip(amount (1 + δ), 0, 1), computed once: without the barrier XLA redoes it for each listener."""
    blurred = amount * (1 + times(noise, normal.astype(amount.dtype)))
    return lax.optimization_barrier(jnp.where(blurred < 0, 0, jnp.where(blurred > 1, 1, blurred)))


def _histogram(values: Array) -> Array:
    """Shares of the values that are not NaN, in bins closed on the left; the last also holds 1."""
    # One edge at a time: XLA would store all the comparisons before it summed them.
    at_least = lax.map(lambda edge: (values >= edge).sum(dtype=values.dtype), BIN_EDGES.astype(values.dtype))
    return (at_least - jnp.pad(at_least[1:], (0, 1))) / at_least[0]
