"""How many runs go into one compiled call, and how they are laid out."""

import math
from typing import Any, NamedTuple

from jaxsim.draws.storing import SMALL
from jaxsim.engine.program import Program, last_round
from jaxsim.engine.run import Shapes, shapes_of

_VECTOR = 32  # with fewer lanes, XLA's CPU kernels take longer for a row, not less
_FEW_POINTS = 5  # up to here, drawing anew for each point is cheaper than padding to `_VECTOR` lanes
_LEAST_SHAREABLE = 0.15  # of a round's work
_CALL_WORK = 2**30  # on a CPU, enough to hide the cost of a call
_SMALLEST_CARD = 6 * 10**9  # the bytes that JAX may use of 8 GB


class _Budget(NamedTuple):
    """Sizes in elements of the state's largest array, times runs."""

    at_once: int  # enough to hide the cost of each kernel
    wide_row: int  # a row grows past `_VECTOR` lanes only within this
    row: int  # past this, a row would take too much memory to share draws at all
    result_bytes: int


_CPU = _Budget(at_once=25_000, wide_row=2**17, row=2**21, result_bytes=2**24)
_ACCELERATOR = _Budget(at_once=2**25, wide_row=2**24, row=2**27, result_bytes=2**28)


class ChunkShape(NamedTuple):
    rows: int
    lanes: int


def chunk_shape(
    program: Program, points: int, replications: int, *, can_share: bool, workers: int, device: Any
) -> ChunkShape:
    """Choose from few shapes, so that sweeps of similar size reuse one compilation."""
    shapes, on_cpu = shapes_of(program), device.platform == "cpu"
    budget, size = _CPU if on_cpu else _ACCELERATOR, shapes.largest_state
    # Two calls may be under way on a card, and other processes may be using it too.
    memory = 2**32 if on_cpu else _card_bytes(device) // 4
    most_runs = max(1, min(budget.result_bytes // max(1, shapes.result_bytes), memory // _run_bytes(shapes)))

    lanes = 1
    worth_sharing = can_share and points > _FEW_POINTS and shapes.shareable >= _LEAST_SHAREABLE
    if worth_sharing and size * _VECTOR <= budget.row and most_runs >= _VECTOR:
        vectors = math.ceil(points / _VECTOR)
        widest = min(
            8, budget.wide_row // (size * _VECTOR), most_runs // _VECTOR, vectors * replications // workers
        )
        lanes = _VECTOR * math.ceil(vectors / math.ceil(vectors / max(1, widest)))

    if in_turn := on_cpu and (lanes > 1 or size > SMALL):
        rows = _CALL_WORK // (lanes * shapes.work * last_round(program.model))
    else:
        rows = budget.at_once // (size * lanes)
    rows = 2 ** int(math.log2(max(1, min(rows, most_runs // lanes))))
    rows_per_worker = math.ceil(math.ceil(points / lanes) * replications / workers)
    if on_cpu and not in_turn and rows_per_worker >= _VECTOR // 4:  # padding is cheaper than part of a vector
        rows_per_worker = max(rows_per_worker, _VECTOR)
    # With few chunks for each worker, the last would keep one busy while the others wait.
    while rows > 1 and rows * (8 if in_turn or (on_cpu and rows > 4 * _VECTOR) else 1) > rows_per_worker:
        rows = _VECTOR if not in_turn and _VECTOR < rows < 4 * _VECTOR else max(1, rows // 4)
    return ChunkShape(rows, lanes)


def working_bytes(program: Program, shape: ChunkShape) -> int:
    """The memory that one call takes on its device."""
    return shape.rows * shape.lanes * _run_bytes(shapes_of(program))


def _run_bytes(shapes: Shapes) -> int:
    """A few copies of the state and the results, and of the largest array that a round works on."""
    return 4 * (shapes.state_bytes + shapes.result_bytes) + 3 * 4 * shapes.largest_array


def _card_bytes(device: Any) -> int:
    try:
        return (device.memory_stats() or {}).get("bytes_limit", _SMALLEST_CARD)
    except RuntimeError:  # a card that is only compiled for
        return _SMALLEST_CARD
