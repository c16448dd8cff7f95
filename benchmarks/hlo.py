"""What an optimised XLA program will cost on a GPU, counted from its text.

Each operation that is not bookkeeping counts as one launch, though a sort is really several. It moves its
operands and results once each, or only the part that it slices, gathers or updates. Caches are ignored.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

_HEAD = re.compile(r"(ENTRY )?%([\w.\-]+) \(.*\{$")
_OPERATION = re.compile(r"\s+(?:ROOT )?%([\w.\-]+) = (.*?) ([\w\-]+)\((.*?)\)(?:, (.*))?$")
_BOOKKEEPING = re.compile(r"parameter|constant|bitcast|tuple|get-tuple-element|opt-barrier|.*-done")
_SLICES = ("slice", "dynamic-slice", "gather")
_UPDATES = {"dynamic-update-slice": 1, "scatter": 2}  # the position of the new values among the operands


class Operation(NamedTuple):
    name: str
    kind: str
    size: int  # of its result, in bytes
    operands: list[str]
    attributes: str

    def called(self, role: str) -> str:
        return re.findall(rf"\b{role}=%([\w.\-]+)", self.attributes)[0]


Computation = dict[str, Operation]  # in order, so the result comes last


class Cost(NamedTuple):
    launches: float = 0
    bytes: float = 0
    waits: float = 0  # times that the host must read a value from the card before it can go on


def cost(text: str, hidden_trips: int) -> Cost:
    """The whole program's cost. A loop that hides its count is taken to pass `hidden_trips` times in all."""
    computations, entry = _parse(text)

    def walk(name: str, passes: int) -> Iterator[Cost]:
        for operation in computations[name].values():
            if operation.kind == "while":
                if known := re.search(r'known_trip_count":\{"n":"(\d+)', operation.attributes):
                    yield from walk(operation.called("body"), passes * int(known[1]))
                else:
                    yield Cost(waits=hidden_trips)
                    yield from walk(operation.called("condition"), hidden_trips)
                    yield from walk(operation.called("body"), hidden_trips)
            elif operation.kind == "conditional":
                yield Cost(waits=passes)
                branches = computations.keys() & re.findall(r"%([\w.\-]+)", operation.attributes)
                yield max(_total(walk(branch, passes)) for branch in branches)
            elif operation.kind in ("call", "async-start"):
                yield from walk(operation.called("(?:to_apply|calls)"), passes)
            elif not _BOOKKEEPING.fullmatch(operation.kind):
                yield Cost(passes, passes * _moved(operation, computations[name], computations))

    return _total(walk(entry, 1))


def _total(costs: Iterator[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))


def _parse(text: str) -> tuple[dict[str, Computation], str]:
    computations: dict[str, Computation] = {}
    for line in text.splitlines():
        if head := _HEAD.match(line):
            current = computations[head[2]] = {}
            if head[1]:
                entry = head[2]
        elif found := _OPERATION.match(line):
            name, shape, kind, operands, attributes = found.groups("")
            current[name] = Operation(
                name, kind, _size(shape), re.findall(r"%([\w.\-]+)", operands), attributes
            )
    return computations, entry


def _size(shape: str) -> int:
    arrays = re.findall(r"\b(?:pred|[a-z]+(\d+))\[([\d,]*)\]", shape)
    return sum(int(bits or 8) * math.prod(map(int, re.findall(r"\d+", sides))) for bits, sides in arrays) // 8


def _moved(operation: Operation, around: Computation, computations: dict[str, Computation]) -> int:
    if operation.kind.removesuffix("-start") == "fusion":
        kernel = computations[operation.called("calls")]
    else:
        kernel = {name: around[name]._replace(kind="parameter", operands=[]) for name in operation.operands}
        kernel[operation.name] = operation
    inputs = [step for step in kernel.values() if step.kind == "parameter"]
    return sum(_read(array, kernel) for array in inputs) + _written([*kernel.values()][-1], kernel)


def _read(array: Operation, kernel: Computation) -> int:
    def read_by(user: Operation) -> int:
        if user.kind == "bitcast":
            return _read(user, kernel)
        if user.operands[0] == array.name and user.kind in (*_SLICES, *_UPDATES):
            return user.size if user.kind in _SLICES else 0
        return array.size

    users = [step for step in kernel.values() if array.name in step.operands]
    return min(array.size, sum(map(read_by, users))) if users else array.size


def _written(result: Operation, kernel: Computation) -> int:
    if result.kind in ("tuple", "bitcast"):
        return sum(_written(kernel[name], kernel) for name in result.operands)
    if result.kind in _UPDATES:
        return kernel[result.operands[_UPDATES[result.kind]]].size
    return result.size
