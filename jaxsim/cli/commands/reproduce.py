import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from jaxsim.cli import options


def reproduce(
    paper: Annotated[
        str | None,
        typer.Argument(metavar="[PAPER]", help="public-goods, dictator or open-questions. By default all."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the report goes.")] = Path("report"),
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Run the papers' experiments and check their claims."""
    import matplotlib

    from jaxsim.papers.report import write_report
    from jaxsim.papers.verdicts import tally

    matplotlib.use("agg")
    gc.set_threshold(50_000)  # figures make so many objects that the default spends seconds collecting
    judged = write_report(out, paper, seed, overwrite, announce=lambda step: print(step, file=sys.stderr))
    for name, findings in judged.items():
        if findings:
            print(f"{name}:", ", ".join(tally(findings).values()))
    print(f"Open {out / 'index.html'}")
