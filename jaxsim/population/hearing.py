"""Who hears whom, and the mean of what is heard."""

import dataclasses
import functools
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim import draws
from jaxsim.draws.bits import Stream
from jaxsim.draws.rounding import stored
from jaxsim.population.agents import look_up
from jaxsim.population.network import Network

_MOST_WRITTEN_OUT, _AT_A_TIME = 24, 8  # peers


@dataclasses.dataclass(frozen=True)
class Heard:
    """What each listener hears from its peers. Tests and scores take one peer's values, float[listeners]."""

    listeners: Array  # int[listeners]: who they are
    peers: int
    from_peer: Callable[[Any], Array]  # float[listeners]: what the k-th peer of each says
    tests: tuple[Callable[[Array], Array], ...] = ()  # what fails one is ignored

    def only(self, test: Callable[[Array], Array]) -> Self:
        """Ignore what fails the test."""
        return dataclasses.replace(self, tests=(*self.tests, test))

    def all(self) -> Array:
        """float[peers, listeners], with NaN for what is ignored."""

        def row(peer: Any) -> Array:
            return jnp.where(self._counts(said := self.from_peer(peer)), said, jnp.nan)

        if self.peers <= _MOST_WRITTEN_OUT:
            return jnp.stack([row(peer) for peer in range(self.peers)])
        return jax.vmap(row)(jnp.arange(self.peers, dtype=jnp.int32))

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

        def better(best: tuple[Array, Array], peer: Any) -> tuple[Array, Array]:
            new = score(self.from_peer(peer))
            return jnp.where(new > best[0], new, best[0]), jnp.where(new > best[0], peer, best[1])

        return self._fold(better, (score(self.from_peer(0)), jnp.zeros_like(self.listeners)))[1]

    def _counts(self, said: Array) -> Array:
        return functools.reduce(
            operator.and_, (test(said) for test in self.tests), jnp.ones(said.shape, bool)
        )

    def _sum(self, term: Callable[[Array], Array]) -> Array:
        return self._fold(lambda total, peer: total + term(self.from_peer(peer)), term(self.from_peer(0)))

    def _fold(self, add: Callable[[Any, Any], Any], first: Any) -> Any:
        """Add peers 1, 2, … in turn. Written out, they fuse into one pass; a loop adds the rest, some at a time."""

        def add_some(total: Any, start: Array) -> tuple[Any, None]:
            return functools.reduce(add, (start + k for k in range(_AT_A_TIME)), total), None

        loose = self.peers if self.peers <= _MOST_WRITTEN_OUT else self.peers % _AT_A_TIME + _AT_A_TIME
        total = functools.reduce(add, range(1, loose), first)
        if loose == self.peers:
            return total
        return lax.scan(add_some, total, jnp.arange(loose, self.peers, _AT_A_TIME, dtype=jnp.int32))[0]


def hear_next(said: Array, listeners: Array, peers: int) -> Heard:
    """The listeners stand in a ring, and each hears the next `peers` of them. `said` is by listener."""
    size = len(listeners)
    if os.environ.get("RING") == "gather":
        ahead = lax.iota(jnp.int32, size + peers)
        ring = look_up(said, jnp.where(ahead < size, ahead, ahead - size))
    else:
        ring = jnp.concatenate([said, said[:peers]])
    return Heard(
        listeners,
        peers,
        lambda peer: lax.dynamic_slice_in_dim(ring, peer + 1, size, allow_negative_indices=False),
    )


def hear_contacts(said: Array, listeners: Array, contacts: Array | Sequence[Array]) -> Heard:
    """Each listener hears the agents that contacts[peers, listeners] names. `said` is by agent."""
    rows = contacts if len(contacts) <= _MOST_WRITTEN_OUT else jnp.asarray(contacts)
    return Heard(listeners, len(contacts), lambda peer: look_up(said, rows[peer]))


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
    """Each edge in both directions, as an agent and its neighbour. Spare entries name an agent past the last."""
    starts = jnp.zeros(len(network.neighbours), jnp.int32).at[network.offsets[1:]].add(1)
    return jnp.cumsum(starts), jnp.asarray(network.neighbours)
