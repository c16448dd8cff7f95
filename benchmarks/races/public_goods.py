"""The public goods game beside its peers."""

import functools
import itertools

import numpy as np

import jaxsim
from benchmarks.timing import Entry, Timing, Track, at_least, require_same_distribution, swept


def check(timings: dict[str, Timing]) -> None:
    """Compare the first and last rounds' counts of each peer with those of the first entry, a sweep."""

    def ends(counts: np.ndarray) -> np.ndarray:
        return np.asarray(counts[:30_000])[:, [0, -1]]

    ours, *peers = timings
    for name in peers:
        require_same_distribution(name, ends(timings[ours].result.counts), ends(timings[name].result))


def groups(track: Track) -> None:
    from benchmarks.peers import public_goods

    peers = {
        "NumPy": public_goods.with_numpy,
        "Numba": public_goods.with_numba,
        "Numba, own sampler": public_goods.with_own_sampler,
    }
    runs = track.runs(400_000, least=1000)
    for tremble, agents in itertools.product((0.0, 0.1), (100, 1000, 10**6)):
        model = jaxsim.PublicGoods.preset("C", agents=agents, tremble=tremble)
        entries = [swept("jaxsim", model, None, runs)]
        # The fastest peer does the whole job, and so pays for fresh pages of memory as jaxsim does.
        parts = dict.fromkeys(peers, 5) | {"Numba, own sampler": 1}
        entries += [
            Entry(name, functools.partial(peer, runs // parts[name], agents, tremble), parts[name])
            for name, peer in peers.items()
        ]
        work = f"public goods, {agents:,} agents{', `tremble`' * (tremble > 0)} × {runs:,}"
        check(track.race(work, entries, at_least(3, 2.5)))
