"""The design that a sweep's options describe."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import jaxsim
from jaxsim.cli import values
from jaxsim.cli.inputs import read_network
from jaxsim.errors import InputError, unknown
from jaxsim.population.network import Network

SAMPLERS = {"lhs": "latin_hypercube", "sobol": "sobol"}
_GUESSES = 20


def axes(name: str, kind: Any, grid: str | None, vary: list[str] | None) -> dict[str, Any]:
    texts = values.assignments("--vary", vary)
    if "network" in texts:
        raise InputError("to vary the network, give --network once for each file")
    varied = {field: values.axis(field, text) for field, text in texts.items()}
    if grid is None:
        return varied
    if grid != "paper":
        raise unknown("grid", grid, ["paper"])
    if not issubclass(kind, jaxsim.Dictator):
        raise InputError(f"--grid paper is a grid of the dictator model, not of {name}")
    if both := [field for field in varied if field in jaxsim.PAPER_GRID]:
        raise InputError(f"--grid paper already varies {both[0]}")
    return {**jaxsim.PAPER_GRID, **varied}


def sample_bounds(kind: Any, texts: list[str] | None) -> dict[str, Any]:
    """A field of whole numbers gets a range of them."""
    whole = [name for name, parameter in kind.parameters().items() if parameter.kind in ("count", "flag")]
    return {
        name: values.whole_range(name, text) if name in whole else values.bounds(name, text)
        for name, text in values.assignments("--bounds", texts).items()
    }


def sample(text: str | None, bounds: Mapping[str, Any], seed: int) -> Any:
    if not (parts := re.fullmatch(r"(lhs|sobol):(\d+)", text or "")) or not bounds:
        raise InputError(
            "a sample needs --sample lhs:N or sobol:N, and --bounds FIELD=LOW:HIGH for each field"
        )
    return getattr(jaxsim, SAMPLERS[parts[1]])(bounds, int(parts[2]), seed=seed)


def at_some_point(build: Callable[[dict[str, Any]], Any], kind: Any, columns: Mapping[str, Any]) -> Any:
    """Build the model with values of its varied fields that it accepts. The sweep then checks them all."""

    def guesses() -> Iterator[dict[str, Any]]:
        yield {name: column[0] for name, column in columns.items()}
        yield {name: getattr(kind, name, column[0]) for name, column in columns.items()}
        for share in np.random.default_rng(0).random((_GUESSES, len(columns))):
            pairs = zip(columns.items(), share, strict=True)
            yield {name: column[int(at * len(column))] for (name, column), at in pairs}

    refusals = []
    for guess in guesses() if columns else [{}]:
        try:
            return build(guess)
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def graphs(paths: list[Path], model: Any, agents_are_set: bool, **reading: Any) -> dict[str, Network]:
    """Label each file's graph with its name. The model has the first already."""
    has_own_stem = len({path.stem for path in paths}) == len(paths)
    found: dict[str, Network] = {}
    for path in paths:
        if (label := path.stem if has_own_stem else path.as_posix()) in found:
            raise InputError(f"--network names {path} twice")
        agents = model.agents if agents_are_set else None
        found[label] = read_network(path, agents, **reading) if found else model.network
        if found[label].agents != model.agents:
            raise InputError(
                f"{paths[0]} has {model.agents:,} nodes and {path} has {found[label].agents:,}; "
                "--set agents=N gives all graphs one size, by adding agents who have no neighbour"
            )
    return found
