"""Time jaxsim and its peers in turn, check that they agree, and print Markdown tables."""

import argparse
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks import gpu_counts

# JAX would take most of a GPU's memory, and leave none for the tests' process or for CuPy.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

RACES = ("dictator", "public_goods", "cold")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"{', '.join(RACES)} (the default three), sizes, stores or gpu"
    )
    parser.add_argument("--repeats", type=int, default=3, help="timed calls after the first")
    parser.add_argument("--chart", type=Path, help="draw the dictator grid's ratios to this PNG")
    parser.add_argument("--on-cpu", action="store_true", help="try the gpu part without a GPU")
    parser.add_argument(
        "--compile-only",
        nargs="*",
        choices=gpu_counts.JOBS,
        help="with gpu: compile these programs, or all, for an H100 without a card, and count their costs",
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each such program as NAME.hlo")
    arguments = parser.parse_args()
    if arguments.compile_only is not None:
        gpu_counts.load_cuda_compiler()
        return gpu_counts.run(arguments.compile_only or list(gpu_counts.JOBS), arguments.keep)
    parts = arguments.parts or RACES
    if strange := set(parts) - {*RACES, "sizes", "stores", "gpu"}:
        parser.error(f"unknown part {strange.pop()}")
    if "gpu" not in parts and set(parts) & set(RACES):
        os.environ["JAX_PLATFORMS"] = "cpu"  # these peers have only the cores

    import jax

    from benchmarks import chart, gpu, races, sizes, stores
    from benchmarks.peers import CORES

    described = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    processor = [*re.findall(r"model name\s*: (.*)", described), platform.processor()][0]
    versions = ", ".join(f"{name} {version(name)}" for name in ("jax", "numpy", "numba", "mesa"))
    print(f"{processor}, {CORES} cores; device {jax.devices()[0].device_kind}")
    print(f"Python {platform.python_version()}, {versions}")

    if chosen := [part for part in parts if part in RACES]:
        races.print_header()
        ratios = [ratio for part in chosen for ratio in getattr(races, part)(arguments.repeats)]
        print("\nEvery peer gives the same distribution of results as jaxsim." * (chosen != ["cold"]))
        if arguments.chart:
            chart.draw(ratios, arguments.chart)
    if "sizes" in parts:
        sizes.run(arguments.repeats)
    if "stores" in parts:
        stores.run()
    if "gpu" in parts:
        gpu.run(arguments.repeats, arguments.on_cpu)


if __name__ == "__main__":
    main()
