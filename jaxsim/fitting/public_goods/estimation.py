"""The course of a public goods fit: the search, the intervals, then the rivals."""

import dataclasses
from collections.abc import Collection
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxsim.checks import whole_number
from jaxsim.errors import InputError
from jaxsim.experiments import Contributions
from jaxsim.experiments.contributions import relative_levels
from jaxsim.fitting.fields import Bounds, checked_bounds, free_fields
from jaxsim.fitting.public_goods import report, rivals
from jaxsim.fitting.public_goods.coordinates import FREE, Box, model_at
from jaxsim.fitting.public_goods.intervals import bootstrap, intervals
from jaxsim.fitting.public_goods.likelihood import check_group_sizes, check_pair, why_impossible
from jaxsim.fitting.public_goods.panel import Panel
from jaxsim.fitting.public_goods.ridges import ridge_ends
from jaxsim.fitting.public_goods.search import Surface
from jaxsim.fitting.result import MOST_DRAWS
from jaxsim.models.public_goods import PublicGoods
from jaxsim.sweeps.progress import progress_bar

DESIGN = ("agents", "rounds", "levels", "random_types")  # the fields that come from the experiment
_DRAWS, _LEAST_DRAWS = 400, 39  # with fewer, even the extreme draws hold less than 95% between them


def fit_public_goods(
    model: PublicGoods,
    data: Any,
    fixed: Collection[str],
    bounds: Bounds,
    draws: int | None,
    compare: bool,
    seed: int,
    progress: bool | None,
) -> report.PublicGoodsFit:
    check_pair(model, data)
    if built_in := [name for name in bounds if name in PublicGoods.parameters()]:
        raise InputError(
            f"in a public goods fit, bounds are for a subclass's own fields; {built_in[0]} takes none"
        )
    own, free = checked_bounds(model, bounds, fixed), free_fields([*FREE, *bounds], fixed)
    draws = _DRAWS if draws is None else draws and whole_number("draws", draws, _LEAST_DRAWS, MOST_DRAWS)
    draws *= bool(free)
    levels = tuple(float(f"{level:.12g}") for level in relative_levels(model.levels) * data.endowment)
    model = dataclasses.replace(
        model, agents=data.group_size, rounds=data.rounds, levels=levels, random_types=True
    )
    check_group_sizes(model, data)
    panel = Panel.of(data, levels)
    # The paper's choices follow the belief's proportions, on which memory acts two rounds later.
    seen = np.inf if model.changed_rules(PublicGoods) else float(panel.counts[:-2].sum((0, 1)).max())
    box = Box.of(model, free, own, seen)
    for_draws, for_placebos = np.random.default_rng(seed).spawn(2)

    with jax.enable_x64(True), progress_bar(draws, progress if draws else False) as advance:
        surface, steady = Surface(box, panel), Surface(box.unlearning(), panel)
        steady_top = steady.summit()
        top = surface.summit([np.append(steady_top, [0.5] * len(own))])
        best = _settled(surface, top, data)
        far, untold = ridge_ends(surface, top, everywhere=draws > 0 and surface.quick)
        drawn = bootstrap(surface, top, draws, for_draws, advance) if draws else np.empty((0, len(best)))
        ends = intervals(surface, best, drawn, far) if draws else np.full((len(box.places), 2), np.nan)
        accounts = [rivals.account_of(rivals.FITTED, surface, best, box.parameters, data)]
        if compare:
            steady_values = np.asarray(steady.box.values(steady_top))
            accounts += [
                rivals.own_last_choice(panel),
                rivals.account_of(rivals.FIXED_BELIEF, steady, steady_values, steady.box.parameters, data),
                rivals.one_distribution(panel),
                *rivals.presets(steady, data),
            ]
        placebos = np.array(list(rivals.placebos(surface, top, for_placebos)) if compare else [])
        if placebos.size:
            accounts.append(rivals.Account(rivals.PLACEBO, float(np.median(placebos)), box.parameters))
        by_type = surface.types(best)

    return report.PublicGoodsFit(
        model_at(model, best, box.own),
        report.estimates_table(box, best, ends, untold),
        pd.DataFrame(drawn[:, list(box.places.values())], columns=list(box.places)),
        data,
        accounts[0].log_likelihood,
        report.comparison_table(accounts),
        placebos,
        report.people_table(data, by_type),
        *report.prediction_tables(panel, np.array(model.levels), accounts),
    )


def _settled(surface: Surface, top: np.ndarray, data: Contributions) -> np.ndarray:
    """The best values, exactly on a bound where that costs nothing."""
    box = surface.box
    inside, settled = np.asarray(box.values(top)), box.settled_values(top)
    height = surface.log_likelihood(inside)
    if np.isnan(height):
        raise InputError(f"{type(box.model).__name__}'s rules give chances that are NaN for this data")
    if height == -np.inf:
        reason = why_impossible(model_at(box.model, inside, box.own), data)
        raise InputError(f"with these fields held, the log-likelihood is -inf: {reason}")
    return settled if surface.log_likelihood(settled) > height - 1e-3 else inside
