"""The result of a public goods fit: its tables, and what it says of them."""

import dataclasses
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import pandas as pd

from jaxsim.experiments import Contributions
from jaxsim.fitting.public_goods import rivals
from jaxsim.fitting.public_goods.coordinates import Box
from jaxsim.fitting.public_goods.intervals import FEW_GROUPS
from jaxsim.fitting.public_goods.panel import Panel
from jaxsim.fitting.result import LOOSE, PRESSED, Fit
from jaxsim.models.public_goods import TYPES, PublicGoods

UNTOLD = "the data cannot tell it"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PublicGoodsFit(Fit):
    """A maximum-likelihood fit, with bootstrap `draws` and the rivals that it must be read against."""

    model: PublicGoods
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
        if untold := ", ".join(self.estimates.index[self.estimates.note == UNTOLD]):
            yield f"The data cannot tell {untold}: other values fit as well, so those shown are arbitrary."
        yield from self._held_fields(PublicGoods)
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


def estimates_table(box: Box, best: np.ndarray, ends: np.ndarray, untold: np.ndarray) -> pd.DataFrame:
    names, places = list(box.places), list(box.places.values())
    values, (low, high), (least, most) = best[places], ends.T, box.limits[places].T
    fields = box.model.parameters()
    pressed = [
        name in box.own and value in box.own[name] and fields[name].low < value < fields[name].high
        for name, value in zip(names, values, strict=True)
    ]
    notes = {
        UNTOLD: untold[places],
        "not pinned down": high - low > LOOSE * (most - least),
        "no clear upper limit": (most == np.inf) & (high > 100 * np.maximum(values, 1)),
        PRESSED: np.array(pressed, bool),
        "at its bound": (values == least) | (values == most),
    }
    columns = {"estimate": values, "low": low, "high": high}
    return pd.DataFrame(
        columns | {"note": np.select(list(notes.values()), list(notes), "")}, pd.Index(names, name="field")
    )


def comparison_table(accounts: list[rivals.Account]) -> pd.DataFrame:
    table = pd.DataFrame(accounts).drop(columns="shares").set_index("name").rename_axis("model")
    table.insert(2, "aic", 2 * (table.parameters - table.log_likelihood))
    return table.sort_values("log_likelihood", ascending=False, kind="stable")


def people_table(data: Contributions, by_type: np.ndarray) -> pd.DataFrame:
    types = pd.DataFrame(
        {"type": np.array(TYPES)[by_type.argmax(0)], **dict(zip(TYPES, by_type, strict=True))}
    )
    return data.people.rename(columns={name: f"{name}_label" for name in types}).join(types)


def prediction_tables(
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
