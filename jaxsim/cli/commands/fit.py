import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options, values
from jaxsim.errors import InputError


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def fit(
    model: options.ModelName,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A table: text, or a file of Excel, Stata, SPSS, R or z-Tree."),
    ],
    amount: Annotated[
        str, _option("COLUMN", "The amounts given. With a column for each round, * stands for its number.")
    ],
    endowment: Annotated[str, _option("NUMBER|COLUMN", "The most that one could give.")],
    group: Annotated[
        list[str] | None, _option("COLUMN", "Public goods: the group. Repeat for several.")
    ] = None,
    participant: Annotated[list[str] | None, _option("COLUMN", "Public goods: the person. Likewise.")] = None,
    round: Annotated[
        str | None, _option("COLUMN", "Public goods: the round's number, unless --amount has a *.")
    ] = None,
    where: Annotated[list[str] | None, _option("COLUMN=VALUE", "Keep only these rows.")] = None,
    kept: Annotated[bool, typer.Option("--kept", help="The amounts are what people kept.")] = False,
    weight: Annotated[str | None, _option("COLUMN", "Dictator: a histogram's counts or shares.")] = None,
    sample_size: Annotated[int | None, _option("N", "Dictator: the decisions behind those shares.")] = None,
    step: Annotated[str | None, _option("NUMBER", "Dictator: the step between possible amounts.")] = None,
    sheet: Annotated[
        str | None, _option("NAME", "A workbook's sheet, R's data frame or z-Tree's table.")
    ] = None,
    encoding: options.Encoding = "utf-8-sig",
    preset: options.Preset = None,
    settings: options.Settings = None,
    network: options.NetworkFile = None,
    network_header: options.NetworkHeader = None,
    drop_weights: options.DropWeights = False,
    fix: Annotated[list[str] | None, _option("FIELD", "Hold a field at its default or preset value.")] = None,
    bounds: Annotated[
        list[str] | None,
        _option(
            "FIELD=LOW:HIGH",
            "Fields to free. Dictator: in place of the usual. Public goods: a subclass's own.",
        ),
    ] = None,
    draws: Annotated[int | None, _option("N", "Bootstrap or posterior draws.")] = None,
    runs: Annotated[int | None, _option("N", "Dictator: runs to simulate (100000).")] = None,
    compare: Annotated[
        bool | None,
        typer.Option(
            help="Public goods: also score the presets and rivals (the default).", show_default=False
        ),
    ] = None,
    seed: options.Seed = 0,
    out: Annotated[Path | None, _option("FOLDER", "Save the tables, the report and a figure.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a model to an experiment. A field given with --set is held."""
    from jaxsim.cli import fit_files
    from jaxsim.fitting import dictator, public_goods

    start = options.build_model(
        model,
        preset,
        settings,
        network=network,
        encoding=encoding,
        header=network_header,
        drop_weights=drop_weights,
    )
    if not isinstance(start, jaxsim.PublicGoods | jaxsim.Dictator):
        raise InputError(f"only public goods and dictator models can be fitted; got {model}")
    is_public_goods = isinstance(start, jaxsim.PublicGoods)
    held = values.assignments("--set", settings)
    ranges = {
        name: values.bounds(name, text) for name, text in values.assignments("--bounds", bounds).items()
    }
    panel = {"group": _columns(group), "participant": _columns(participant), "round": round}
    histogram = {
        "weight": weight,
        "sample_size": sample_size,
        "step": None if step is None else values.value("--step", step),
    }

    foreign = (
        histogram | {"runs": runs}
        if is_public_goods
        else panel | {"compare" if compare else "no-compare": compare}
    )
    if given := [name.replace("_", "-") for name, value in foreign.items() if value is not None]:
        raise InputError(f"--{given[0]} does not apply to {model}")
    needed = ["group", "participant", *["round"] * ("*" not in amount)]
    if is_public_goods and (lacking := [name for name in needed if panel[name] is None]):
        instead = ", or a * for the round's number in --amount" * (lacking[0] == "round")
        raise InputError(f"{model} needs --{lacking[0]} COLUMN{instead}")
    if is_public_goods and (
        taken := [name for name in held if name in public_goods.DESIGN and name != "levels"]
    ):
        raise InputError(f"{taken[0]} comes from the experiment, so it cannot be set")
    if both := [name for name in held if name in ranges]:
        raise InputError(f"{both[0]} is both set and given bounds")
    if out:
        kind = public_goods.PublicGoodsFit if is_public_goods else dictator.DictatorFit
        fit_files.check(out := out.expanduser(), kind, overwrite)

    reading: dict[str, Any] = {
        "amount": amount,
        "endowment": _number_or_column(endowment),
        "kept": kept,
        "sheet": sheet,
        "encoding": encoding,
        "where": _filters(where),
    }
    reading |= panel if is_public_goods else histogram
    data = (jaxsim.read_contributions if is_public_goods else jaxsim.read_donations)(file, **reading)
    free = public_goods.FREE if is_public_goods else ranges or dictator.FREE
    fixed = [*options.names(fix), *(name for name in held if name in free)]
    chosen: dict[str, Any] = {
        "fixed": fixed or None,
        "bounds": ranges or None,
        "draws": draws,
        "runs": runs,
        "compare": compare,
    }
    result = jaxsim.fit(
        start, data, seed=seed, **{name: value for name, value in chosen.items() if value is not None}
    )

    options.print_network(start)
    print(result, end="\n\n")
    if out:
        next_step = fit_files.what_if(
            result, out, model, preset, held | ({"network": str(network)} if network else {})
        )
        if network or "network" in held:
            next_step += _network_options(network_header, drop_weights, encoding)
        fit_files.save(result, out, next_step, overwrite)
        print(f"Saved to {out}. {next_step}")
    else:
        print("Not saved: --out names a folder.")


def _network_options(header: bool | None, drop_weights: bool, encoding: str) -> str:
    """What the next command needs to read the network as this one did."""
    given = {
        " --network-header": header,
        " --no-network-header": header is False,
        " --drop-weights": drop_weights,
        f" --encoding {shlex.quote(encoding)}": encoding != "utf-8-sig",
    }
    return "".join(option for option, is_given in given.items() if is_given)


def _columns(texts: list[str] | None) -> list[str] | None:
    return [name.strip() for text in texts for name in text.split(",")] if texts else None


def _number_or_column(text: str) -> Any:
    try:
        return values.value("--endowment", text)
    except InputError:
        return text


def _filters(texts: list[str] | None) -> dict[str, list[str]]:
    """A column that is named twice may hold either value."""
    filters: dict[str, list[str]] = {}
    for text in texts or ():
        [(name, value)] = values.assignments("--where", [text]).items()
        filters.setdefault(name, []).append(value)
    return filters
