"""The variants beside their base models, and `LocalView` beside Numba."""

import functools

import networkx as nx
import numpy as np

import jaxsim
from benchmarks.races import public_goods
from benchmarks.timing import Entry, Track, at_least, at_most, report, swept
from jaxsim import variants

_AGENTS = 1000
_DICTATOR_GOALS = {
    "PersonalNorms": 1.5,
    "Homophily": 1.5,
    "Heterogeneous": 1.5,
    "Subsidy": 1.5,
    "Coevolving": 3,
}


def beside_base(track: Track) -> None:
    for shared_draws, over, usual in [(False, None, 800), (True, jaxsim.PAPER_GRID, 16)]:
        job, options = (over, track.runs(usual)), {"shared_draws": shared_draws}
        entries = [swept("Dictator", jaxsim.Dictator(), *job, **options)]
        for name, times in _DICTATOR_GOALS.items():
            goal = None if shared_draws else at_most(times)
            entries.append(swept(name, getattr(variants, name)(), *job, goal, **options))
        track.race(_work("dictator", *job), entries)

    base, sampled, local = (
        kind.preset("C", agents=_AGENTS)
        for kind in (jaxsim.PublicGoods, variants.SharedSample, variants.LocalView)
    )
    for shared_draws, over, usual in [(False, None, 1024), (True, {"memory": np.arange(1.0, 257)}, 4)]:
        few, options = track.runs(usual), {"shared_draws": shared_draws}
        job = (over, 256 * few)
        entries = [
            swept("PublicGoods", base, *job, **options),
            swept("SharedSample", sampled, *job, None if shared_draws else at_most(2.5), **options),
            swept("LocalView", local, over, few, **options)._replace(scale=256),
        ]
        track.race(_work("public goods", *job), entries)


def _work(game: str, over: dict | None, replications: int) -> str:
    return f"{game}, 256 points × {replications:,}, shared draws" if over else f"{game} × {replications:,}"


def local_view(track: Track) -> None:
    from benchmarks.peers import numba_local_view

    runs, ours, timings = track.runs(800, least=50), [], {}
    for ring in (None, nx.circulant_graph(_AGENTS, [1, 2])):
        for sample in (5, 150) if ring else (5, 150, 10_000):
            model = variants.LocalView.preset("C", agents=_AGENTS, sample=sample, network=ring)
            entries = [swept("jaxsim", model, None, runs)]
            for name, one_by_one in {"Numba, by binomials": False, "Numba, one by one": True}.items():
                if sample <= numba_local_view.MOST_ONE_BY_ONE or not one_by_one:
                    peer = functools.partial(
                        numba_local_view.sweep, runs // 2, _AGENTS, sample, ring, one_by_one
                    )
                    entries.append(Entry(name, peer, 2))
            raced = track.race(
                f"LocalView, `sample={sample}`{', ring' * bool(ring)} × {runs:,}", entries, at_least(2)
            )
            public_goods.check(raced)
            if not ring:
                ours.append(entries[0]._replace(name=f"`sample={sample}`"))
                timings[ours[-1].name] = raced["jaxsim"]
    report(f"LocalView × {runs:,}", ours, timings)
