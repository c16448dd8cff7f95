"""Variants of the public goods model, in which agents cannot take in everyone's choice."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim import Network, PublicGoods, PublicGoodsState, draws, parameter, population


@dataclasses.dataclass(frozen=True)
class SharedSample(PublicGoods, traced=("agents", "sample")):
    """Everyone sees the same sample of the round's choices, drawn with replacement."""

    sample: int = parameter(150, "choices that the group sees in a round", low=1, high=draws.MAX_TRIALS)

    def observe(self, state: PublicGoodsState, counts: Array, key: Array) -> Array:
        return draws.multinomial(key, "SharedSample.sample", self.sample, counts)


@dataclasses.dataclass(frozen=True)
class LocalView(PublicGoods, traced=("sample",)):
    """Each agent has its own belief, and sees its own sample of everyone's choices or its neighbours'."""

    sample: int = parameter(150, "choices that an agent sees in a round", low=1, high=draws.MAX_TRIALS)
    network: Any = parameter(None, "graph of who can see whom", kind="data", convert=Network.convert)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network is not None:
            self.network.require_agents(self.agents)

    @population.transition
    def init(self, key: Array) -> PublicGoodsState:
        state = super().init(key)
        return state._replace(belief=jnp.tile(state.belief[:, None], (1, self.agents)))

    def traits(self, group: PublicGoodsState, key: Array) -> dict[str, Any]:
        rank = draws.shuffle(key, "LocalView.types", self.agents)
        kind = (rank[None] >= jnp.cumsum(group.types)[:-1, None]).sum(0, dtype=jnp.int32)
        links = None if self.network is None else population.links(self.network)
        return super().traits(group, key) | {"type": kind, "choice": jnp.zeros_like(kind), "links": links}

    def choose(self, state: Any, key: Array) -> tuple[PublicGoodsState, Array]:
        by_type = jax.vmap(self.choice_probabilities, -1, -1)(state.belief)
        chances = jnp.select([state.type[None] == kind for kind in range(3)], list(by_type))
        choice = draws.choice(key, "LocalView.choices", chances)
        return state._replace(choice=choice), population.count((state.type, choice), (3, len(self.levels)))

    def observe(self, state: Any, counts: Array, key: Array) -> Array:
        if self.network is None:
            visible = jnp.broadcast_to(counts[:, None], state.belief.shape)
        else:
            agent, neighbour = state.links
            visible = population.count(
                (population.look_up(state.choice, neighbour), agent), state.belief.shape
            )
        return draws.multinomial(
            key, "LocalView.samples", jnp.where(visible.sum(0) > 0, self.sample, 0), visible
        )

    def learn(self, belief: Array, counts: Array) -> Array:
        """The paper's rule for each agent. One who saw nothing keeps its belief."""
        return jnp.where(
            counts.sum(0, keepdims=True) > 0, jax.vmap(super().learn, -1, -1)(belief, counts), belief
        )
