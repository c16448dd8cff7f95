"""Who hears whom, and the mean of what is heard."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim import draws
from jaxsim.draws.bits import Stream
from jaxsim.draws.storing import stored
from jaxsim.population.agents import look_up
from jaxsim.population.network import Network

_MOST_WRITTEN_OUT, _AT_A_TIME = 24, 16  # peers


@dataclasses.dataclass(frozen=True)
class Heard:
    """What each listener hears from its peers. Tests and scores take one peer's values, float[listeners]."""

    listeners: Array  # int[listeners]: who they are
    peers: int
    from_peers: Callable[[Any, int], list[Array]]  # what peers k, k + 1, … say, given k and how many
    tests: tuple[Callable[[Array], Array], ...] = ()  # what fails one is ignored

    def only(self, test: Callable[[Array], Array]) -> Self:
        """Ignore what fails the test."""
        return dataclasses.replace(self, tests=(*self.tests, test))

    def all(self) -> Array:
        """float[peers, listeners], with NaN for what is ignored."""
        if self.peers <= _MOST_WRITTEN_OUT:
            said = jnp.stack(self.from_peers(0, self.peers))
        else:
            said = jax.vmap(lambda peer: self.from_peers(peer, 1)[0])(jnp.arange(self.peers, dtype=jnp.int32))
        return jnp.where(jax.vmap(self._counts)(said), said, jnp.nan) if self.tests else said

    def mean(self, otherwise: Array) -> Array:
        """float[listeners]: the mean of what counts, or `otherwise` for a listener for whom nothing does."""
        if not self.tests:
            mean = self._sum(lambda said: said) * (1 / self.peers)
            return mean if self.peers <= 2 else stored(mean)
        count = self._sum(lambda said: self._counts(said).astype(said.dtype))
        total = self._sum(lambda said: jnp.where(self._counts(said), said, 0))
        return stored(jnp.where(count > 0, total * (1 / jnp.maximum(count, 1)), otherwise))

    def argmax(self, score: Callable[[Array], Array]) -> Array:
        """int[listeners]: the first peer with the highest score, ignored or not."""

        def better(best: tuple[Array, Array], new: tuple[Array, Array]) -> tuple[Array, Array]:
            return jnp.where(new[0] > best[0], new[0], best[0]), jnp.where(new[0] > best[0], new[1], best[1])

        return self._fold(better, lambda peer, said: (score(said), jnp.full_like(self.listeners, peer)))[1]

    def _counts(self, said: Array) -> Array:
        return functools.reduce(
            operator.and_, (test(said) for test in self.tests), jnp.ones(said.shape, bool)
        )

    def _sum(self, term: Callable[[Array], Array]) -> Array:
        return self._fold(operator.add, lambda _, said: term(said))

    def _fold(self, combine: Callable[[Any, Any], Any], term: Callable[[Any, Array], Any]) -> Any:
        """Peers that are written out fuse into one pass. A loop takes the rest, a few at a time."""

        def terms(first: Any, count: int) -> list[Any]:
            return [term(first + nth, said) for nth, said in enumerate(self.from_peers(first, count))]

        def take_some(total: Any, first: Array) -> tuple[Any, None]:
            return functools.reduce(combine, terms(first, _AT_A_TIME), total), None

        loose = self.peers if self.peers <= _MOST_WRITTEN_OUT else self.peers % _AT_A_TIME + _AT_A_TIME
        total = functools.reduce(combine, terms(0, loose))
        if loose == self.peers:
            return total
        return lax.scan(take_some, total, jnp.arange(loose, self.peers, _AT_A_TIME, dtype=jnp.int32))[0]


def hear_next(said: Array, listeners: Array, peers: int) -> Heard:
    """The listeners stand in a ring, and each hears the next `peers` of them. `said` is by listener."""
    size = len(listeners)
    ring = jnp.concatenate([said, said[:peers]])

    def from_peers(first: Any, count: int) -> list[Array]:
        ahead = lax.dynamic_slice_in_dim(ring, first + 1, size + count - 1, allow_negative_indices=False)
        ahead = ahead if isinstance(first, int) else stored(ahead)
        return [ahead[nth : nth + size] for nth in range(count)]

    return Heard(listeners, peers, from_peers)


def hear_contacts(said: Array, listeners: Array, contacts: Array | Sequence[Array]) -> Heard:
    """Each listener hears the agents that contacts[peers, listeners] names. `said` is by agent."""
    rows = contacts if len(contacts) <= _MOST_WRITTEN_OUT else jnp.asarray(contacts)
    return Heard(
        listeners, len(contacts), lambda first, count: [look_up(said, rows[first + k]) for k in range(count)]
    )


def hear_neighbours(
    said: Array, listeners: Array, peers: int, network: Network, key: Array, stream: Stream
) -> Heard:
    """Each listener hears `peers` of its neighbours, drawn with replacement. `said` is by agent."""
    first, end = (look_up(network.offsets, listeners + shift) for shift in (0, 1))
    picks = draws.below(key, stream, jnp.broadcast_to(end - first, (peers, len(listeners))))
    contacts = look_up(network.neighbours, first[None] + picks)
    return hear_contacts(said, listeners, contacts).only(lambda _: end > first)


def others(key: Array, stream: Stream, of: Array, agents: int) -> Array:
    """For each agent in `of`, draw one of the other agents uniformly."""
    drawn = draws.below(key, stream, jnp.full(of.shape, agents - 1))
    return jnp.where(drawn < of, drawn, drawn + 1)


def links(network: Network) -> tuple[Array, Array]:
    """Each edge both ways, as an agent and its neighbour. Spare entries name an agent past the last."""
    starts = jnp.zeros(len(network.neighbours), jnp.int32).at[network.offsets[1:]].add(1)
    return jnp.cumsum(starts), jnp.asarray(network.neighbours)
