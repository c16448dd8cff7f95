"""What a public goods model predicts for an experiment's groups, without seeing their choices."""

import dataclasses

import jax
import numpy as np
from jax import Array

from jaxsim.fitting.public_goods.panel import Panel
from jaxsim.models.public_goods import PublicGoods, PublicGoodsState
from jaxsim.sweeps.api import sweep

_MOST_CELLS = 2**20


def expected_shares(model: PublicGoods, panel: Panel) -> np.ndarray:
    """float[rounds, levels]: the share of choices on each level. Call it under x64."""
    groups = np.arange(max(panel.groups, _MOST_CELLS // panel.counts[..., 0].size)) % panel.groups
    sizes = np.bincount(panel.group)[groups]
    playing = (np.arange(model.rounds) < panel.lengths[groups, None]).astype(float)
    if model.changed_rules(PublicGoods):
        counts = sum(_of_runs(model, size, playing[sizes == size]) for size in np.unique(sizes))
    else:  # the mean is exact once a group's types are known, so only those are sampled
        shares = np.asarray(jax.jit(type(model).type_shares)(model))
        counts = _given_types(
            model, np.random.default_rng(0).multinomial(sizes, shares / shares.sum()), playing
        )
    return np.asarray(counts) / np.asarray(counts).sum(1, keepdims=True)


def _of_runs(model: PublicGoods, size: int, playing: np.ndarray) -> np.ndarray:
    group = dataclasses.replace(model, agents=max(2, size))
    counts = sweep(group, replications=len(playing), only=["counts"], progress=False)["counts"].to_numpy()
    return np.einsum("grl,gr->rl", counts, playing) * size / group.agents


@jax.jit
def _given_types(model: PublicGoods, types: Array, playing: Array) -> Array:
    def of_group(types: Array) -> Array:
        return model.expected_counts(PublicGoodsState(model.prior, types, jax.numpy.int32(0)))

    return (jax.vmap(of_group)(types) * playing[..., None]).sum(0)
