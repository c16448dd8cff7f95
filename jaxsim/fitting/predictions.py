"""What a public goods model predicts for an experiment's groups, without seeing their choices."""

import jax
import numpy as np
from jax import Array

from jaxsim.fitting.panel import Panel
from jaxsim.models.public_goods import PublicGoods, PublicGoodsState

_MOST_CELLS = 2**20


def expected_shares(model: PublicGoods, panel: Panel) -> np.ndarray:
    """float[rounds, levels]: the share of choices on each level. Call it under x64.

    The mean is exact once a group's types are known, so only those are sampled.
    """
    random = np.random.default_rng(0)
    groups = np.arange(max(panel.groups, _MOST_CELLS // panel.counts[..., 0].size)) % panel.groups
    types = random.multinomial(np.bincount(panel.group)[groups], _shares(model))
    playing = np.arange(model.rounds) < panel.lengths[groups, None]
    counts = np.asarray(_counts(model, types, playing.astype(float)))
    return counts / counts.sum(1, keepdims=True)


def _shares(model: PublicGoods) -> np.ndarray:
    shares = np.asarray(jax.jit(type(model).type_shares)(model))
    return shares / shares.sum()


@jax.jit
def _counts(model: PublicGoods, types: Array, playing: Array) -> Array:
    def of_group(types: Array) -> Array:
        return model.expected_counts(PublicGoodsState(model.prior, types, jax.numpy.int32(0)))

    return (jax.vmap(of_group)(types) * playing[..., None]).sum(0)
