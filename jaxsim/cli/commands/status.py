from pathlib import Path
from typing import Annotated

import typer

import jaxsim


def status(path: Annotated[Path, typer.Argument(metavar="STORE")]) -> None:
    """Show how much of a store is finished, and which shards are missing."""
    print(f"{path}: {jaxsim.status(path)}")
