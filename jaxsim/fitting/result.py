"""What every fit gives, and how it shows itself in a terminal and a notebook."""

import dataclasses
import html
import textwrap
from collections.abc import Iterator
from typing import Any, ClassVar

import pandas as pd

from jaxsim.models.base import Model

TAIL = 0.025  # outside each end of an interval
LOOSE = 2 / 3  # an interval that spans more of its range than this says little
PRESSED = "against a bound; widen it"
MOST_DRAWS = 100_000
_WIDTH = 100


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` returns for either model. Print it for the report."""

    model: Model  # at the estimates, ready for `sweep`
    estimates: pd.DataFrame  # by field: `estimate`, the 95% interval from `low` to `high`, and a `note`
    draws: pd.DataFrame  # a table of points that carries the fit's uncertainty into a sweep

    TABLES: ClassVar[tuple[str, ...]] = ("estimates", "draws", "best")

    @property
    def best(self) -> pd.DataFrame:
        """The estimates as a table of one point."""
        return pd.DataFrame([self.estimates.estimate.to_numpy()], columns=list(self.estimates.index))

    def sections(self) -> Iterator[str | pd.DataFrame]:
        """The report, as paragraphs and tables."""
        raise NotImplementedError

    def _held_fields(self, base: type[Model]) -> Iterator[str]:
        """Name those of a subclass's own numbers that were not fitted."""
        held = [
            f"{name}={getattr(self.model, name)}"
            for name, parameter in self.model.parameters().items()
            if parameter.kind == "number" and name not in {*base.parameters(), *self.estimates.index}
        ]
        if held:
            yield f"Held, as they were given no bounds: {', '.join(held)}."

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, self.sections()))

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{html.escape(part).replace(chr(10), '<br>')}</p>"
            if isinstance(part, str)
            else _shown(part).to_html()
            for part in self.sections()
        )


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    def cell(column: str, value: Any) -> str:
        if pd.isna(value) or isinstance(value, str):
            return value if isinstance(value, str) else ""
        return f"{value:z.2f}" if column in ("log_likelihood", "aic") else f"{value:.3g}"

    cells = {name: [cell(name, value) for value in table[name]] for name in table}
    return pd.DataFrame(
        {name: texts for name, texts in cells.items() if any(texts)}, table.index
    ).rename_axis(None)


def _as_text(part: str | pd.DataFrame) -> str:
    if isinstance(part, str):
        return "\n".join(textwrap.fill(line, _WIDTH) for line in part.splitlines())
    shown = _shown(part)
    notes = ["note", *shown.pop("note")] if "note" in shown else [""] * (len(shown) + 1)
    lines = shown.to_string().splitlines()
    return "\n".join(f"{line}  {note}".rstrip() for line, note in zip(lines, notes, strict=True))
