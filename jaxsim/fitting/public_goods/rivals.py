"""Other accounts of the same choices, against which a fit of herding must be read."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxsim.experiments import Contributions
from jaxsim.fitting.public_goods.coordinates import model_at, values_of
from jaxsim.fitting.public_goods.likelihood import why_impossible
from jaxsim.fitting.public_goods.panel import MISSING, Panel
from jaxsim.fitting.public_goods.predictions import expected_shares
from jaxsim.fitting.public_goods.search import Surface
from jaxsim.models.public_goods import PRESETS, PublicGoods

FITTED = "fitted model"
OWN_LAST_CHOICE = "no herding: own last choice"
FIXED_BELIEF = "no herding: types, fixed belief"
ONE_DISTRIBUTION = "no herding: one distribution"
PLACEBO = "placebo: shuffled groups"
_SHUFFLES = 19  # without herding, the true groups then come first one time in 20
_SHUFFLES_OF_MUCH_DATA = 2  # where each is slow, and they hardly differ
_MOST_STEPS, _LEAST_GAIN = 10_000, 1e-7


class Account(NamedTuple):
    name: str
    log_likelihood: float
    parameters: int
    shares: np.ndarray | None = None  # float[rounds, levels]: what it predicts from the start
    note: str = ""


def account_of(
    name: str, surface: Surface, values: np.ndarray, parameters: int, data: Contributions
) -> Account:
    model, log_likelihood = (
        model_at(surface.box.model, values, surface.box.own),
        surface.log_likelihood(values),
    )
    note = why_impossible(model, data) if log_likelihood == -np.inf else ""
    return Account(name, log_likelihood, parameters, expected_shares(model, surface.panel), note)


def presets(surface: Surface, data: Contributions) -> Iterator[Account]:
    """`surface` is that of the paper's model, whatever rules the fitted one has."""
    levels = surface.box.model.levels
    for name, tremble in [*((name, 0.0) for name in PRESETS), ("C", 0.1)]:
        label = f"paper's {name}" + f", tremble {tremble}" * (tremble > 0)
        if len(PRESETS[name].get("prior", levels)) == len(levels):
            model = PublicGoods.preset(name, levels=levels, tremble=tremble)
            yield account_of(label, surface, values_of(model), 0, data)


def one_distribution(panel: Panel) -> Account:
    rounds, levels, _ = panel.counts.shape
    log_likelihood, chances = _best_table(np.zeros_like(panel.choices), panel, 1)
    return Account(ONE_DISTRIBUTION, log_likelihood, levels - 1, np.tile(chances, (rounds, 1)))


def own_last_choice(panel: Panel) -> Account:
    """A Markov chain for each person, with a distribution of its own for a first choice."""
    rounds, levels, _ = panel.counts.shape
    last = np.full_like(panel.choices, levels)
    for turn in range(1, rounds):
        before = panel.choices[:, turn - 1]
        last[:, turn] = np.where(before == MISSING, last[:, turn - 1], before)
    log_likelihood, chain = _best_table(last, panel, levels + 1)
    chain = np.where(chain.any(1, keepdims=True), chain, np.eye(levels + 1, levels))
    shares = [chain[-1]]
    for _ in range(1, rounds):
        shares.append(shares[-1] @ chain[:-1])
    return Account(OWN_LAST_CHOICE, log_likelihood, (levels + 1) * (levels - 1), np.array(shares))


def placebos(surface: Surface, top: np.ndarray, random: np.random.Generator) -> Iterator[float]:
    """The same fit after moving people into groups that never met. What it still explains is not herding."""
    panel = surface.panel
    lengths = panel.lengths[panel.group]  # people swap only with those who played as long
    if len(set(lengths)) == panel.groups:
        return
    for _ in range(_SHUFFLES if surface.quick else _SHUFFLES_OF_MUCH_DATA):
        group = np.empty_like(panel.group)
        group[np.lexsort((random.random(len(group)), lengths))] = panel.group[np.argsort(lengths)]
        shuffled = dataclasses.replace(surface, panel=Panel.grouped(panel.choices, group, surface.box.levels))
        yield shuffled.log_likelihood(surface.box.values(shuffled.summit([top])))


def _best_table(given: np.ndarray, panel: Panel, states: int) -> tuple[float, np.ndarray]:
    """The highest log-likelihood, and its float[states, levels]: the chance of each choice, given a state.

    A midway amount has the mean chance of its neighbours, as a choice and as a state. The log-likelihood is
    concave, so expectation-maximisation reaches its top; without such amounts, in one step.
    """
    levels, decided = panel.counts.shape[1], panel.choices[0] != MISSING
    state, choice = ((array[0] + array[-1])[decided] for array in (given, panel.choices))  # in half levels
    kinds, counts = np.unique(state * 2 * levels + choice, return_counts=True)
    state, choice = np.divmod(kinds, 2 * levels)
    cells = np.array(
        [(state + up) // 2 * levels + (choice + right) // 2 for up in (0, 1) for right in (0, 1)]
    )
    table, height = np.full((states, levels), 1 / levels), -np.inf
    for _ in range(_MOST_STEPS):
        chances = table.ravel()[cells]
        before, height = height, float(counts @ np.log(chances.mean(0)))
        if height - before < _LEAST_GAIN:
            break
        dealt = np.bincount(cells.ravel(), (counts * chances / chances.sum(0)).ravel(), table.size)
        table = dealt.reshape(table.shape)
        table = table / table.sum(1, keepdims=True).clip(1e-300)
    return height, table
