"""Time jaxsim and its peers in turn, check that they agree, and print Markdown tables."""

import argparse
import os
import pkgutil
from pathlib import Path

from benchmarks import gpu_counts, machine

# Each part's function, imported only once the environment is set.
RACES = {
    "dictator": "dictator:populations",
    "grid": "dictator:grid",
    "public_goods": "public_goods:groups",
    "step": "own_code:step",
    "plain": "own_code:plain",
    "variants": "variants:beside_base",
    "local_view": "variants:local_view",
    "cold": "commands:cold",
    "command": "commands:main_job",
    "summary": "outputs:summary",
    "cluster": "outputs:cluster",
}
TABLES = ("sizes", "stores", "gpu")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"{', '.join(RACES)} (all these by default), {', '.join(TABLES)}")
    add("--repeats", type=int, default=3, help="timed calls after the first")
    add("--scale", type=float, default=1, help="multiply the races' numbers of runs, as 0.01 to try them out")
    add("--avx2", action="store_true", help="hold XLA, Numba, NumPy and C to AVX2")
    add("--chart", type=Path, metavar="PNG", help="with grid: draw its times")
    add("--on-cpu", action="store_true", help="with gpu: try it without a GPU, at a small size")
    add(
        "--compile-only",
        nargs="*",
        choices=gpu_counts.JOBS,
        help="with gpu: compile these programs, or all, for an H100 without a card, and count their costs",
    )
    add("--keep", type=Path, metavar="FOLDER", help="with --compile-only: keep each program as NAME.hlo")
    arguments = parser.parse_args()
    arguments.parts = parts = arguments.parts or list(RACES)
    if strange := set(parts) - {*RACES, *TABLES}:
        parser.error(f"unknown part {strange.pop()}")
    if "gpu" in parts and len(parts) > 1:
        parser.error("gpu runs alone, since the other parts' peers have only the cores")
    if arguments.compile_only is not None and parts != ["gpu"]:
        parser.error("--compile-only needs the part gpu")
    if arguments.keep and arguments.compile_only is None:
        parser.error("--keep needs --compile-only")
    if arguments.chart and "grid" not in parts:
        parser.error("--chart needs the part grid")
    return arguments


def _time(arguments: argparse.Namespace) -> None:
    races = [part for part in arguments.parts if part in RACES]
    if arguments.avx2:
        machine.hold_to_avx2()
    if races:
        os.environ["JAX_PLATFORMS"] = "cpu"  # their peers have only the cores
    # JAX would take most of a GPU's memory, and leave none for the tests' process or for CuPy.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

    from benchmarks import chart, timing

    print(machine.describe(arguments.avx2))
    track = timing.Track(arguments.repeats, arguments.scale)
    if races:
        timing.print_header()
    for part in races:
        timings = pkgutil.resolve_name(f"benchmarks.races.{RACES[part]}")(track)
        if part == "grid" and arguments.chart:
            chart.draw(timings, arguments.chart)
    for part in TABLES:
        if part in arguments.parts:
            options = {"on_cpu": arguments.on_cpu} if part == "gpu" else {}
            pkgutil.resolve_name(f"benchmarks.{part}:run")(track, **options)


def main() -> None:
    arguments = _parse()
    if arguments.compile_only is None:
        _time(arguments)
    else:
        gpu_counts.load_cuda_compiler()
        gpu_counts.run(arguments.compile_only or list(gpu_counts.JOBS), arguments.keep)


if __name__ == "__main__":
    main()
