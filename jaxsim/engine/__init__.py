"""Running any model fast: the one compiled loop, and how its calls are shaped."""

from jaxsim.engine.chunks import ChunkShape, chunk_shape, working_bytes
from jaxsim.engine.compiling import compile_chunk, compiled_text
from jaxsim.engine.keys import run_key
from jaxsim.engine.loop import run_chunk
from jaxsim.engine.program import Program, fixed_settings, last_round, split_fields, static_fields
from jaxsim.engine.run import Shapes, shapes_of

__all__ = [
    "ChunkShape",
    "Program",
    "Shapes",
    "chunk_shape",
    "compile_chunk",
    "compiled_text",
    "fixed_settings",
    "last_round",
    "run_chunk",
    "run_key",
    "shapes_of",
    "split_fields",
    "static_fields",
    "working_bytes",
]
