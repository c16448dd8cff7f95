import re
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options, values
from jaxsim.errors import InputError, unknown

Selection = Annotated[list[str] | None, typer.Option(metavar="AXIS=VALUE", help="Keep one value of an axis.")]


def plot(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A saved sweep or summary.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="By default NAME_figures, beside the file.")
    ] = None,
    select: Selection = None,
    clusters: Annotated[
        int | None, typer.Option(metavar="K", help="Also cut the public goods runs into K clusters.")
    ] = None,
    formats: Annotated[
        list[str] | None, typer.Option("--format", metavar="png|pdf|svg", help="By default png and pdf.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw the figures that fit a saved sweep."""
    import matplotlib

    from jaxsim.plot.folder import filling
    from jaxsim.plot.style import ENDINGS
    from jaxsim.plot.suitable_figures import advice

    matplotlib.use("agg")
    endings = dict.fromkeys(f".{name.lower()}" for name in options.names(formats) or ("png", "pdf"))
    for ending in endings:
        if ending not in ENDINGS:
            raise unknown("format", ending[1:], [known[1:] for known in ENDINGS])
    runs = load_selected(file, select)
    figures = jaxsim.plot.suitable(runs, clusters)
    if not figures:
        raise InputError(f"no figure fits {file}; {advice(runs) or 'draw its results with jaxsim.plot'}")
    file = file.expanduser()
    out = out.expanduser() if out else file.with_name(f"{file.stem}_figures")
    with filling(out, overwrite) as draft:
        for name, draw in figures.items():
            stem = re.sub(r"\W", "_", name)  # a CSV's column may be called anything
            jaxsim.plot.save(draw(), *(draft / f"{stem}{ending}" for ending in endings))
    print(f"Saved to {out}: {', '.join(figures)}")
    if hint := advice(runs):
        print(f"For more figures, {hint}.")


def load_selected(file: Path, select: list[str] | None) -> Any:
    from jaxsim.analysis import selection

    runs = jaxsim.load(file)
    chosen = {name: _value(runs, name, text) for name, text in values.assignments("--select", select).items()}
    return selection.select(runs, chosen, keep_dims=True)


def _value(runs: Any, name: str, text: str) -> Any:
    is_text = name not in runs.coords or runs[name].dtype.kind not in "biuf"
    return text if is_text else values.value(name, text)
