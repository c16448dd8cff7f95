"""How many runs go into one compiled call, and how they are laid out."""

import math
from typing import Any, NamedTuple

from jaxsim.engine.runner import Program, shapes_of

_VECTOR = 32  # with fewer lanes, XLA's CPU kernels take longer for a row, not less
_FEW_CELLS = 5  # up to here, drawing anew for each cell is cheaper than padding to `_VECTOR` lanes
_SMALL_STATE = 256


class _Budget(NamedTuple):
    """Sizes in elements of the state's largest array, times runs."""

    chunk: int  # enough work to hide the cost of a call and of each kernel in it
    wide_row: int  # a row grows past `_VECTOR` lanes only within this
    row: int  # past this, a row would take too much memory to share draws at all
    result_bytes: int


_CPU = _Budget(chunk=2**14, wide_row=2**18, row=2**23, result_bytes=2**24)
_ACCELERATOR = _Budget(chunk=2**24, wide_row=2**24, row=2**26, result_bytes=2**27)


class ChunkShape(NamedTuple):
    rows: int
    lanes: int


def chunk_shape(
    program: Program,
    cells: int,
    replications: int,
    *,
    can_share: bool,
    workers: int,
    device: Any,
) -> ChunkShape:
    """Choose from few shapes, so that sweeps of similar size reuse one compilation."""
    shapes, splits_draws = shapes_of(program), hasattr(program.model, "draw")
    budget = _CPU if device.platform == "cpu" else _ACCELERATOR
    size = shapes.largest_state
    most_runs = max(1, budget.result_bytes // max(1, shapes.result_bytes))

    # A small state whose draws depend on it has little to share, and vectorises best along the rows.
    worth_sharing = can_share and cells > _FEW_CELLS and (splits_draws or size > _SMALL_STATE)
    lanes = 1
    if worth_sharing and size * _VECTOR <= budget.row and most_runs >= _VECTOR:
        vectors = math.ceil(cells / _VECTOR)
        widest = min(
            8, budget.wide_row // (size * _VECTOR), most_runs // _VECTOR, vectors * replications // workers
        )
        lanes = _VECTOR * math.ceil(vectors / math.ceil(vectors / max(1, widest)))

    rows = 2 ** int(math.log2(max(1, min(budget.chunk // (size * lanes), most_runs // lanes))))
    rows_per_worker = math.ceil(math.ceil(cells / lanes) * replications / workers)
    # With few chunks for each worker, the last would keep one busy while the others wait.
    while rows > rows_per_worker or (
        4 * rows > rows_per_worker and rows > 1 and 2 * rows * lanes * size > budget.chunk
    ):
        rows = max(1, rows // 4)
    return ChunkShape(rows, lanes)


def working_bytes(program: Program, shape: ChunkShape) -> int:
    """The memory that one call takes on its device."""
    shapes = shapes_of(program)
    return shape.rows * shape.lanes * 4 * (shapes.state_bytes + shapes.result_bytes)
