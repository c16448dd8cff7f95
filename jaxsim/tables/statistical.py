"""Data files of Stata, SPSS and R. A labelled value is its label in a text column, and else its number."""

import warnings
from pathlib import Path

import pandas as pd

from jaxsim.errors import InputError
from jaxsim.tables.headers import Wanted, match, named, pick, renamed
from jaxsim.tables.opening import damage_refused

ENDINGS = (".dta", ".sav", ".zsav", ".rds", ".rda", ".rdata")


def read(path: Path, wanted: Wanted, sheet: str | None) -> pd.DataFrame:
    ending = path.suffix.lower()
    if ending.startswith(".r"):
        frames = _r_frames(path)
        headers = {name: list(map(str, frame.columns)) for name, frame in frames.items()}
        table = renamed(frames[pick(headers, wanted, sheet, str(path), "data frame")], wanted, str(path))
    elif sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    else:
        load = _stata if ending == ".dta" else _spss
        stored = load(path, None)
        places = match(list(stored), wanted, str(path))
        table = named(stored, places)
        # Only these are converted: values that share a label would be refused or merged.
        text = wanted.expanded(list(stored)).text
        if columns := {name: stored.columns[places[name]] for name in text if name in places}:
            labelled = load(path, list(set(columns.values())))
            for name, column in columns.items():
                if labelled[column].nunique() < stored[column].nunique():
                    raise InputError(f"{path}: two values of {column} have the same label")
                table[name] = labelled[column]
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _stata(path: Path, labelled: list[str] | None) -> pd.DataFrame:
    """Every column's numbers, or the labels of these columns."""
    with damage_refused(path):
        return pd.read_stata(path, columns=labelled, convert_categoricals=labelled is not None)


def _spss(path: Path, labelled: list[str] | None) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f'reading {path} needs the extra spss; in the clone of jaxsim, run: pip install ".[spss]"'
        ) from None
    with damage_refused(path):
        return pyreadstat.read_sav(path, usecols=labelled, apply_value_formats=labelled is not None)[0]


def _r_frames(path: Path) -> dict[str, pd.DataFrame]:
    import rdata

    with damage_refused(path), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", module="rdata"
        )  # of every class that it reads as its base, as a tibble
        stored = rdata.read_rda(path)  # which reads .rds too
    objects = stored if isinstance(stored, dict) else {path.stem: stored}
    if frames := {str(name): value for name, value in objects.items() if isinstance(value, pd.DataFrame)}:
        return frames
    raise InputError(f"{path} holds no data frame")
