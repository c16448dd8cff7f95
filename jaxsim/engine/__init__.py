"""Running any model fast: the one compiled loop, and how its calls are shaped."""

from jaxsim.engine.chunks import ChunkShape, chunk_shape, working_bytes
from jaxsim.engine.runner import (
    Program,
    Shapes,
    compile_chunk,
    fixed_settings,
    last_round,
    run_chunk,
    run_key,
    shapes_of,
    split_fields,
    static_fields,
)

__all__ = [
    "ChunkShape",
    "Program",
    "Shapes",
    "chunk_shape",
    "compile_chunk",
    "fixed_settings",
    "last_round",
    "run_chunk",
    "run_key",
    "shapes_of",
    "split_fields",
    "static_fields",
    "working_bytes",
]
