"""What a traced function will take, in memory and in work, roughly enough to size chunks by."""

import math

from jaxsim.tracing import Trace

# For each element, in plain operations. Others count as 1.
_COSTS = {
    "threefry16": 8,
    "threefry20": 8,
    "gaussians": 8,
    "shuffle": 24,
    "sort": 200,
    "sort_words": 40,
    "multinomials": 40,
}


def largest_array(trace: Trace) -> int:
    """In elements."""
    made = [op for op in trace.operations if op.name not in ("broadcast_in_dim", "iota")]
    sizes = [math.prod(shape) for operation in made for shape in operation.shapes]
    return max([1, *sizes, *(largest_array(body) for operation in made for body in operation.bodies())])


def work(trace: Trace, needed: set[int], own: set[int]) -> tuple[int, int]:
    """The work for the needed values, and how much of it depends on none of a run's `own` values."""
    total = shareable = 0
    for operation in trace.operations:
        if needed.isdisjoint(operation.outputs):
            continue
        inner = sum(work(body, body.sources(body.outputs), set())[0] for body in operation.bodies())
        size = max(math.prod(trace.types[number].shape) for number in operation.outputs)
        if operation.name.startswith(("reduce", "arg", "dot")):
            size = max(math.prod(trace.types[number].shape) for number in operation.inputs)
        cost = size * _COSTS.get(operation.name, 1) + inner * operation.params.get("length", 1)
        total += cost
        if own.isdisjoint(operation.inputs):
            shareable += cost
        else:
            own = own | {*operation.outputs}
    return total, shareable
