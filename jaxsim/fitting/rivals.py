"""Other accounts of the same choices, against which a fit of herding must be read."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxsim.experiments import Contributions
from jaxsim.fitting.coordinates import values_of, with_values
from jaxsim.fitting.likelihood import why_impossible
from jaxsim.fitting.panel import MISSING, Panel
from jaxsim.fitting.predictions import expected_shares
from jaxsim.fitting.search import QUICK_DECISIONS, Surface
from jaxsim.models.public_goods import PRESETS, PublicGoods

FITTED = "fitted model"
OWN_LAST_CHOICE = "no herding: own last choice"
FIXED_BELIEF = "no herding: types, fixed belief"
ONE_DISTRIBUTION = "no herding: one distribution"
PLACEBO = "placebo: shuffled groups"
_SHUFFLES = 19  # without herding, the true groups then come first one time in 20
_SHUFFLES_OF_MUCH_DATA = 2  # where each is slow, and they hardly differ


class Account(NamedTuple):
    name: str
    log_likelihood: float
    parameters: int
    shares: np.ndarray | None = None  # float[rounds, levels]: what it predicts from the start
    note: str = ""


def account_of(
    name: str, surface: Surface, values: np.ndarray, parameters: int, data: Contributions
) -> Account:
    model, log_likelihood = with_values(surface.box.model, values), surface.log_likelihood(values)
    note = why_impossible(model, data) if log_likelihood == -np.inf else ""
    return Account(name, log_likelihood, parameters, expected_shares(model, surface.panel), note)


def presets(surface: Surface, data: Contributions) -> Iterator[Account]:
    levels = surface.box.model.levels
    for name, tremble in [*((name, 0.0) for name in PRESETS), ("C", 0.1)]:
        label = f"paper's {name}" + f", tremble {tremble}" * (tremble > 0)
        if len(PRESETS[name].get("prior", levels)) == len(levels):
            model = PublicGoods.preset(name, levels=levels, tremble=tremble)
            yield account_of(label, surface, values_of(model), 0, data)


def one_distribution(panel: Panel) -> Account:
    counts = panel.counts.sum((0, 2))
    shares = np.tile(counts / counts.sum(), (len(panel.counts), 1))
    return Account(ONE_DISTRIBUTION, _best_log_likelihood(counts), len(counts) - 1, shares)


def own_last_choice(panel: Panel) -> Account:
    """A Markov chain for each person, with a distribution of its own for a first choice."""
    levels = panel.counts.shape[1]
    moves, last = np.zeros((levels + 1, levels)), np.full(len(panel.group), levels)
    for choices in panel.choices:
        chose = choices != MISSING
        np.add.at(moves, (last[chose], choices[chose]), 1)
        last = np.where(chose, choices, last)
    chain = np.where(moves.any(1, keepdims=True), moves, np.eye(levels + 1, levels))
    chain /= chain.sum(1, keepdims=True)
    shares = [chain[-1]]
    for _ in panel.choices[1:]:
        shares.append(shares[-1] @ chain[:-1])
    return Account(
        OWN_LAST_CHOICE, _best_log_likelihood(moves), (levels + 1) * (levels - 1), np.array(shares)
    )


def placebos(surface: Surface, top: np.ndarray, random: np.random.Generator) -> Iterator[float]:
    """The same fit after moving people into groups that never met. What it still explains is not herding."""
    panel = surface.panel
    lengths = panel.lengths[panel.group]  # people swap only with those who played as long
    if len(set(lengths)) == panel.groups:
        return
    for _ in range(_SHUFFLES if surface.decisions <= QUICK_DECISIONS else _SHUFFLES_OF_MUCH_DATA):
        group = np.empty_like(panel.group)
        group[np.lexsort((random.random(len(group)), lengths))] = panel.group[np.argsort(lengths)]
        shuffled = dataclasses.replace(surface, panel=Panel.grouped(panel.choices, group, surface.box.levels))
        yield shuffled.log_likelihood(surface.box.values(shuffled.summit([top])))


def _best_log_likelihood(counts: np.ndarray) -> float:
    """Of a free distribution over the last axis."""
    return float(special.xlogy(counts, counts / counts.sum(-1, keepdims=True).clip(1)).sum())
