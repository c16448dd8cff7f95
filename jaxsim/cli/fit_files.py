"""The folder that `jaxsim fit` fills, and the command that goes on from it."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxsim.errors import InputError
from jaxsim.fitting.public_goods import DESIGN, PublicGoodsFit
from jaxsim.fitting.result import Fit
from jaxsim.paths import check_new_file, check_writable, replacing
from jaxsim.tables import write_table

REPORT, FIGURES = "report.txt", ("fit.png", "fit.pdf")


def check(folder: Path, kind: type[Fit], overwrite: bool) -> None:
    check_writable(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot write into {folder}: it exists and is not a folder")
    if folder.exists():
        for name in [*(f"{table}.csv" for table in kind.TABLES), REPORT, *FIGURES]:
            check_new_file(folder / name, overwrite)


def save(result: Any, folder: Path, next_step: str, overwrite: bool) -> None:
    from jaxsim.plot import fits, style

    folder.mkdir(exist_ok=True)
    for name in result.TABLES:
        table = getattr(result, name)
        write_table(
            table.reset_index(drop=table.index.name is None), folder / f"{name}.csv", overwrite=overwrite
        )
    with replacing(folder / REPORT, overwrite) as draft:
        draft.write_text(f"{result}\n\n{next_step}\n", "utf-8")
    style.save(fits.fit_overview(result), *(folder / name for name in FIGURES), overwrite=overwrite)


def what_if(result: Fit, folder: Path, model: str, preset: str | None, settings: Mapping[str, str]) -> str:
    """The sweep of the fitted model: what the user set, the experiment's design, and a table of points."""
    if isinstance(result, PublicGoodsFit):
        design = {name: str(getattr(result.model, name)) for name in DESIGN}
        settings = {
            **settings,
            **{name: text.strip("()").replace(" ", "").lower() for name, text in design.items()},
        }
    words = ["jaxsim", "sweep", model, *(["--preset", preset] if preset else [])]
    words += [word for name, text in settings.items() for word in ("--set", f"{name}={text}")]
    if len(result.estimates):
        words += ["--points", str(folder / ("draws.csv" if len(result.draws) else "best.csv"))]
    return f"To run the fitted model:\n{shlex.join([*words, '--replications', '100'])}"
