"""Fitting the public goods model by maximum likelihood."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import jax
import numpy as np
import pandas as pd

from jaxsim.checks import whole_number
from jaxsim.errors import InputError
from jaxsim.experiments import Contributions
from jaxsim.experiments.contributions import level_shares
from jaxsim.fitting import rivals
from jaxsim.fitting.coordinates import SCALARS, Coordinates, with_values
from jaxsim.fitting.intervals import FEW_GROUPS, bootstrap, intervals
from jaxsim.fitting.likelihood import check_pair, why_impossible
from jaxsim.fitting.panel import Panel
from jaxsim.fitting.result import LOOSE, MOST_DRAWS, Fit, free_fields
from jaxsim.fitting.search import Surface
from jaxsim.models.public_goods import TYPES, PublicGoods
from jaxsim.sweeps.progress import progress_bar

FREE = ("prior", *SCALARS)
DESIGN = ("agents", "rounds", "levels", "random_types")  # the fields that come from the experiment
_DRAWS, _LEAST_DRAWS = 400, 39  # with fewer, even the extreme draws hold less than 95% between them


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PublicGoodsFit(Fit):
    data: Contributions
    log_likelihood: float
    comparison: pd.DataFrame  # by model, best first: `log_likelihood`, `parameters`, `aic` and a `note`
    placebos: np.ndarray  # the best log-likelihood after each shuffle; `comparison` has their median
    people: pd.DataFrame  # each person's labels, most likely `type`, and chance of each type
    by_round: pd.DataFrame  # the mean contribution: of the `data`, its `standard_error`, and of each model
    by_level: pd.DataFrame  # the share of all choices on each level, likewise

    TABLES: ClassVar = (*Fit.TABLES, "comparison", "people", "by_round", "by_level")

    def sections(self) -> Iterator[str | pd.DataFrame]:
        yield self.data.describe(self.model.levels)
        groups = len(self.data.group_sizes)
        resampled = "groups" if groups >= FEW_GROUPS else "groups and, as they are few, people"
        spread = f" 95% intervals from {len(self.draws):,} resamples of {resampled}." * (len(self.draws) > 0)
        yield f"Maximum log-likelihood {self.log_likelihood:z.2f}.{spread}"
        if len(self.estimates):
            yield self.estimates
        types = self.people.iloc[:, -len(TYPES) - 1].value_counts()
        yield f"Most likely types: {', '.join(f'{types.get(name, 0):,} {name}' for name in TYPES)}."
        if len(self.comparison) > 1:
            yield self.comparison.drop(columns="note")
            yield "\n".join(self._verdicts())

    def _verdicts(self) -> Iterator[str]:
        table = self.comparison
        rival = table[table.index.str.startswith("no herding")].aic.idxmin()
        lead = table.aic[rivals.FITTED] - table.aic[rival]
        if lead > 0:
            yield (
                f"A model without herding fits better: {rival.partition(': ')[2]}, by {lead:,.1f} in AIC. "
                "The estimates describe the herding model at its best; they do not show that people herd."
            )
        else:
            yield f"The fitted model beats these models without herding by {-lead:,.1f} or more in AIC."
        if self.placebos.size:
            beaten = (self.log_likelihood > self.placebos + 0.01).sum()  # by more than the search's error
            yield (
                f"Shuffled into groups that never met, the same people reach {self.placebos.min():z.1f} to "
                f"{self.placebos.max():z.1f}; the true groups beat {beaten} of {len(self.placebos)} shuffles."
            )
        else:
            yield "There is no placebo: it needs two groups that played equally long."
        if "paper's B" not in table.index:
            yield "The paper's B and C are left out: they need six levels."
        for name, note in table.note[table.note != ""].items():
            yield f"{name} gives -inf: {note}."


def fit_public_goods(
    model: PublicGoods,
    data: Any,
    fixed: Collection[str],
    draws: int | None,
    compare: bool,
    seed: int,
    progress: bool | None,
) -> PublicGoodsFit:
    check_pair(model, data)
    free = free_fields(FREE, fixed)
    draws = _DRAWS if draws is None else draws and whole_number("draws", draws, _LEAST_DRAWS, MOST_DRAWS)
    draws *= bool(free)
    levels = tuple(float(f"{level:.12g}") for level in level_shares(model.levels) * data.endowment)
    model = dataclasses.replace(
        model, agents=data.group_size, rounds=data.rounds, levels=levels, random_types=True
    )
    panel = Panel.of(data, levels)
    box = Coordinates(model, free, int(panel.counts[:-1].sum((0, 1)).max()))
    for_draws, for_placebos = np.random.default_rng(seed).spawn(2)

    with jax.enable_x64(True), progress_bar(draws, progress if draws else False) as advance:
        surface, steady = Surface(box, panel), Surface(dataclasses.replace(box, learns=False), panel)
        steady_top = steady.summit()
        top = surface.summit([box.unlearning(steady_top)])
        best = _settled(surface, top, data)
        drawn = bootstrap(surface, top, draws, for_draws, advance) if draws else np.empty((0, len(best)))
        ends = intervals(surface, top, best, drawn) if draws else np.full((len(box.names), 2), np.nan)
        accounts = [rivals.account_of(rivals.FITTED, surface, best, box.parameters, data)]
        if compare:
            accounts += [
                rivals.own_last_choice(panel),
                rivals.account_of(
                    rivals.FIXED_BELIEF, steady, steady.box.values(steady_top), steady.box.parameters, data
                ),
                rivals.one_distribution(panel),
                *rivals.presets(surface, data),
            ]
        placebos = np.array(list(rivals.placebos(surface, top, for_placebos)) if compare else [])
        if placebos.size:
            accounts.append(rivals.Account(rivals.PLACEBO, float(np.median(placebos)), box.parameters))
        by_type = surface.details(best)[1]

    places = list(box.names.values())
    return PublicGoodsFit(
        with_values(model, best),
        _estimates(list(box.names), best[places], ends),
        pd.DataFrame(drawn[:, places], columns=list(box.names)),
        data,
        accounts[0].log_likelihood,
        _comparison(accounts),
        placebos,
        _people(data, by_type),
        *_predictions(panel, np.array(model.levels), accounts),
    )


def _settled(surface: Surface, top: np.ndarray, data: Contributions) -> np.ndarray:
    """The best values, exactly on a bound where that costs nothing."""
    inside, settled = surface.box.values(top), surface.box.settled_values(top)
    height = surface.log_likelihood(inside)
    if height == -np.inf:
        reason = why_impossible(with_values(surface.box.model, inside), data)
        raise InputError(f"with these fields held, the log-likelihood is -inf: {reason}")
    return settled if surface.log_likelihood(settled) > height - 1e-3 else inside


def _estimates(names: list[str], values: np.ndarray, ends: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(
        {"estimate": values, "low": ends[:, 0], "high": ends[:, 1]}, pd.Index(names, name="field")
    )
    is_share = table.index.isin(["free_riders", "cooperators", "tremble"])
    loose = np.where(is_share, table.high - table.low > LOOSE, table.high > 100 * np.maximum(values, 1))
    at_bound = (values == 0) | (values == np.where(is_share, 1, np.inf))
    notes = np.select(
        [loose & is_share, loose, at_bound], ["not pinned down", "no clear upper limit", "at its bound"], ""
    )
    return table.assign(note=notes)


def _comparison(accounts: list[rivals.Account]) -> pd.DataFrame:
    table = pd.DataFrame(accounts).drop(columns="shares").set_index("name").rename_axis("model")
    table.insert(2, "aic", 2 * (table.parameters - table.log_likelihood))
    return table.sort_values("log_likelihood", ascending=False, kind="stable")


def _people(data: Contributions, by_type: np.ndarray) -> pd.DataFrame:
    types = pd.DataFrame(
        {"type": np.array(TYPES)[by_type.argmax(0)], **dict(zip(TYPES, by_type, strict=True))}
    )
    return data.people.rename(columns={name: f"{name}_label" for name in types}).join(types)


def _predictions(
    panel: Panel, levels: np.ndarray, accounts: list[rivals.Account]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    def observed(totals: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        """A ratio of sums over groups, the last axis, with its standard error."""
        mean, groups = totals.sum(-1) / decisions.sum(-1), (decisions > 0).sum(-1)
        squares = np.square(totals - mean[:, None] * decisions).sum(-1)
        variance = squares * groups / np.where(groups > 1, groups - 1, np.nan)
        return {"data": mean, "standard_error": np.sqrt(variance) / decisions.sum(-1)}

    shares = {account.name: account.shares for account in accounts if account.shares is not None}
    decisions = panel.counts.sum(1)
    with np.errstate(invalid="ignore"):  # a round in which nobody decided
        by_round = observed(np.einsum("rlg,l->rg", panel.counts, levels), decisions)
    by_round |= {name: values @ levels for name, values in shares.items()}
    by_level = observed(panel.counts.sum(0), decisions.sum(0, keepdims=True))
    by_level |= {name: np.average(values, 0, decisions.sum(1)) for name, values in shares.items()}
    return (
        pd.DataFrame(by_round, pd.RangeIndex(1, len(decisions) + 1, name="round")),
        pd.DataFrame(by_level, pd.Index(levels, name="level")),
    )
