"""The options that several commands share, and the model that they describe."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxsim.cli import values
from jaxsim.errors import InputError

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="dictator, public-goods, or module:Class.")]
Preset = Annotated[str | None, typer.Option(metavar="A|B|C|D", help="Start from a public goods preset.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Fix a field, as in agents=1000 or w_emp_neg=2/3."),
]
Seed = Annotated[int, typer.Option(metavar="N", help="From 0 to 4294967295.")]
Record = Annotated[list[str] | None, typer.Option(metavar="RESULT", help="Add a result to the default ones.")]
Bounds = Annotated[list[str] | None, typer.Option(metavar="FIELD=LOW:HIGH", help="A field to sample.")]
NetworkFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Who can hear whom: an edge list, GML, GraphML or Pajek.")
]
NetworkHeader = Annotated[
    bool | None,
    typer.Option(
        "--network-header/--no-network-header",
        help="Whether the edge list starts with a header or a line of counts. Needed only if in doubt.",
        show_default=False,
    ),
]
DropWeights = Annotated[bool, typer.Option("--drop-weights", help="Count all of a network's edges alike.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Of the text files to read.", show_default=False)]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask scheduler.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def names(texts: list[str] | None) -> list[str]:
    """The names of a repeatable option, which may also be separated by commas."""
    return [name for text in texts or () for name in text.replace(",", " ").split()]


def find_models_here() -> None:
    """Let `module:Class` name a file in the working folder, without hiding an installed module."""
    sys.path.append(str(Path.cwd()))


def model_class(name: str) -> Any:
    from jaxsim.sweeps.provenance import find_model

    if ":" in name:
        find_models_here()
    return find_model(name)


def build_model(
    name: str,
    preset: str | None,
    settings: list[str] | None,
    varied: Mapping[str, Any] | None = None,
    network: Path | None = None,
    encoding: str = "utf-8-sig",
    **reading: Any,
) -> Any:
    """Apply `--preset` and `--set`. `varied` has a value of each varied field: its default may not fit.

    `encoding` and `reading` go to `read_network`.
    """
    kind, varied = model_class(name), varied or {}
    texts = values.assignments("--set", settings)
    if both := [field for field in texts if field in varied]:
        raise InputError(f"{both[0]} is both set and varied")
    kind.require_fields(texts)
    parameters = kind.parameters()
    fields = {
        field: value for field, value in varied.items() if field in parameters and parameters[field].scalar
    }
    network = Path(texts.pop("network")) if "network" in texts else network
    for field, text in texts.items():
        if parameters[field].scalar:
            fields[field] = values.value(field, text)
        else:
            is_list = parameters[field].kind == "weights" or "," in text or ":" in text
            fields[field] = tuple(values.axis(field, text)) if is_list else text
    if network:
        from jaxsim.cli.inputs import read_network
        from jaxsim.models.dictator import Dictator

        kind.require_fields(["network"])
        agents = parameters["agents"].checked("agents", fields["agents"]) if "agents" in fields else None
        fields["network"] = read_network(network, agents, encoding=encoding, **reading)
        fields["agents"] = nodes = fields["network"].agents
        if agents is None and nodes % 2 and issubclass(kind, Dictator):
            raise InputError(
                f"{network} has {nodes:,} nodes, but the dictator game pairs all agents; "
                f"--set agents={nodes + 1} adds a lone agent, who has no neighbour"
            )
    if preset is None:
        return kind(**fields)
    if not hasattr(kind, "preset"):
        raise InputError(f"{name} has no presets")
    return kind.preset(preset.upper(), **fields)


def print_network(model: Any) -> None:
    """The numbers of nodes and edges, which show whether a file was read as its author meant."""
    from jaxsim.population.network import Network

    if isinstance(network := getattr(model, "network", None), Network):
        print(f"Network: {network.agents:,} nodes, {int(network.offsets[-1]) // 2:,} edges.")
