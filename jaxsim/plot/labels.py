"""The words and numbers on a figure."""

import math
import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from matplotlib.axis import Axis

_NAMES = {
    "agents": "Agents",
    "aspiration_min": "Lowest first aspiration",
    "conformity": "Share on the most popular level",
    "converged": "Share of runs converged",
    "donation_sd": "Standard deviation of donations",
    "drift": "Squared distance from the first round",
    "final_susceptibility": "Final mean susceptibility",
    "free_riders": "Share of free riders",
    "cooperators": "Share of cooperators",
    "level": "Contribution",
    "mean_donation": "Mean donation (share of endowment)",
    "peers": "Peers heard, Q",
    "polarisation": "Share giving all or nothing",
}
_SYMBOLS = {
    f"w_{kind}_{sign}": rf"$W^\mathrm{{{kind},{sign}}}$" for kind in ("nor", "emp") for sign in ("pos", "neg")
}
_CHARACTERS_PER_INCH = 14  # of small text


def plain(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def label(name: Hashable) -> str:
    """What an axis is called."""
    words = plain(name).replace("_", " ")
    return (_NAMES | _SYMBOLS).get(str(name), words[:1].upper() + words[1:])


def setting(name: Hashable, value: str) -> str:
    return f"{_SYMBOLS.get(str(name), plain(name))} = {value}"


def texts(values: Iterable[Any]) -> list[str]:
    return [plain(text) for text in short_forms(values)]


def short_forms(values: Iterable[Any]) -> list[str]:
    """Values in words, with as many digits as it takes to tell them apart.

    >>> short_forms([0.0, 1 / 3, 1e6, np.inf, True]), short_forms([0.10001, 0.10002])
    (['0', '1/3', '1,000,000', '∞', 'True'], ['0.10001', '0.10002'])
    """
    items = [np.asarray(value).item() for value in values]
    for digits in range(4, 18):
        shown = [_text(item, digits) for item in items]
        if len(set(shown)) == len(set(items)):
            break
    return shown


def _text(value: Any, digits: int) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value % 1 == 0 and abs(value) < 1e7:
        return f"{int(value):,}"
    if 0.3 < value < 0.7 and abs(3 * value - round(3 * value)) < 1e-7:
        return f"{round(3 * value)}/3"
    return f"{value:.{digits}g}"


def fits(text: str, inches: float) -> bool:
    return len(re.sub(r"\$W.*?\$", "symbol", text)) <= inches * _CHARACTERS_PER_INCH


def wrapped(text: str, inches: float) -> str:
    """Break text into lines of about this width: after a semicolon if it can, and never inside a setting."""
    lines: list[str] = []
    for clause in re.split(r"(?<=;) ", text):
        for piece in [clause] if fits(clause, inches) else re.split(r"(?<!=) (?!=)", clause):
            if lines and fits(f"{lines[-1]} {piece}", inches):
                lines[-1] += f" {piece}"
            else:
                lines.append(piece)
    return "\n".join(lines)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_text(values: Any) -> bool:
    return values.dtype.kind not in "biuf"


def tick_cells(axis: Axis, values: np.ndarray, room: int = 40) -> None:
    """Label the positions 0, 1, … with values, or as many of them as fit in `room` characters."""
    shown = texts(values)
    each = max(map(len, shown)) + 2 if axis.axis_name == "x" else 3  # type: ignore[attr-defined]
    turn: dict[str, Any] = {}
    if is_text(values) and each > 3 and each * len(shown) > room:  # no name follows from its neighbours
        turn, each = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}, 3
    step = math.ceil(len(shown) / max(1, room // each))
    start = (len(shown) - 1) % step  # the last value, often a special one, is always named
    axis.set_ticks(range(start, len(shown), step), shown[start::step], **turn)
