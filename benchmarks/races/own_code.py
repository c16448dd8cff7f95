"""What users write themselves, beside what the package offers."""

import functools
from typing import Any

import jax
import numpy as np
from jax import Array

import jaxsim
from benchmarks.plain_models import PlainDictator, Ultimatum
from benchmarks.timing import Entry, Track, at_most, require_same_distribution, swept


def play(model: Any, key: Array) -> Array:
    """One run, as docs/own-program.md writes it, and its main result."""
    start, rest = jax.random.split(key)
    state, infos = jax.lax.scan(model.step, model.init(start), jax.random.split(rest, model.rounds))
    return model.mean_donation(state) if isinstance(model, jaxsim.Dictator) else infos.counts


play_many = jax.jit(jax.vmap(play, (None, 0)))


def step(track: Track) -> None:
    def own_program(model: jaxsim.Model, keys: Array) -> Array:
        return play_many(model, keys).block_until_ready()

    for name, model, runs in [
        ("dictator", jaxsim.Dictator(), track.runs(800)),
        ("public goods", jaxsim.PublicGoods.preset("C"), track.runs(300_000)),
    ]:
        own = functools.partial(own_program, model, jax.random.split(jax.random.key(0), runs))
        entries = [swept("`sweep`", model, None, runs), Entry("a user's `scan` and `vmap`", own)]
        track.race(f"{name} × {runs:,}", entries, at_most(2, 3))


def plain(track: Track) -> None:
    """The form with jaxsim's shuffle tells the cost of plain rules from that of `jax.random`'s sort."""
    ultimatum = {"tuned": Ultimatum(own_shuffle=True), "plain": Ultimatum()}
    dictator = {
        "built in": jaxsim.Dictator(),
        "plain": PlainDictator(),
        "plain, with `draws.shuffle`": PlainDictator(own_shuffle=True),
    }
    for name, forms, result, over, runs, replications in [
        ("ultimatum", ultimatum, "mean_offer", {"pride": np.linspace(0, 1, 256)}, 16_000, 200),
        ("dictator", dictator, "mean_donation", jaxsim.PAPER_GRID, 600, 10),
    ]:
        runs, replications = track.runs(runs, least=50), track.runs(replications)
        options = {"only": [result]} if forms is dictator else {}
        tuned, *others = forms
        goals = dict.fromkeys(others, at_most(1.5))

        entries = [
            swept(form, model, None, runs, goals.get(form), **options) for form, model in forms.items()
        ]
        timings = track.race(f"{name} × {runs:,}", entries, most_repeats=2)
        for form in others:
            ours, theirs = (timings[which].result[result].to_numpy() for which in (tuned, form))
            require_same_distribution(f"the {form} {name}", ours, theirs)

        entries = [
            swept(form, model, over, replications, goals.get(form), shared_draws=True, **options)
            for form, model in forms.items()
        ]
        track.race(f"{name}, 256 points × {replications}, shared draws", entries)
