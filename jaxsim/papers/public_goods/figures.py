"""The figures of the public goods paper, and of the studies that go beyond it."""

from collections.abc import Iterator

import xarray as xr

from jaxsim import plot
from jaxsim.analysis.herding import polarisation
from jaxsim.papers.paper import Exhibit, Runs, side_by_side
from jaxsim.papers.public_goods.experiments import AS_RUN, AS_WRITTEN, CASES, PAPER_RUNS, Case, part, runs_of
from jaxsim.papers.samples import crossing
from jaxsim.papers.verdicts import MOST, mean_text


def exhibits(runs: Runs) -> Iterator[Exhibit]:
    yield from _both_ways(runs)
    yield from _memory(runs["memory"])
    yield from _tremble(runs["tremble"])
    for case in CASES:
        yield from _clusters(case, runs_of(runs, case).isel(replication=slice(PAPER_RUNS)))


def _clusters(case: Case, runs: xr.Dataset) -> Iterator[Exhibit]:
    section, name = f"Model {case.preset} with {case.agents:,} agents", f"{case.preset}_{case.agents}"
    if case.agents > 100 and case.fixed_types in (AS_RUN, AS_WRITTEN):
        way = "as run" if case.fixed_types == AS_RUN else "as written"
        section, name = f"{section}, {way} ({case.fixed_types} fixed)", f"{name}_{way.replace(' ', '_')}"
    text = f"As {case.figures}: the most typical run of each cluster. These are fresh runs, so the clusters' "
    text += "numbers and sizes differ from the paper's."
    yield Exhibit(section, f"{name}_typical", text, plot.typical_runs(runs, case.k))
    yield Exhibit(section, f"{name}_gallery", "The first runs of each cluster.", plot.gallery(runs, case.k))
    yield Exhibit(section, f"{name}_dendrogram", "How the clusters form.", plot.dendrogram(runs, case.k))
    yield Exhibit(section, f"{name}_overview", f"All {PAPER_RUNS} runs.", plot.overview(runs))


def _both_ways(runs: Runs) -> Iterator[Exhibit]:
    section = "C and D in large groups, as run and as written"
    sizes = runs["group_size"]
    yield Exhibit(
        section,
        "both_ways",
        "1,000 agents, of whom 6% and 5% are fixed as the text says, or 6 and 5 as in the published runs.",
        plot.contribution_panels(part(sizes, agents=1000), "preset", "fixed_types"),
    )
    figure, axes = side_by_side(2, share_y=True)
    for preset, ax in zip("CD", axes, strict=True):
        plot.line(
            part(sizes, preset=preset).isel(round=-1), "polarisation", "agents", by="fixed_types", ax=ax
        )
    text = (
        "Polarisation against group size. The two ways are the same model at 100 agents. Of 10 agents, 6% "
        "and 5% round to one each, while 6 free riders leave room for only 4 cooperators."
    )
    yield Exhibit(section, "group_size", text, figure)


def _memory(runs: xr.Dataset) -> Iterator[Exhibit]:
    section = "Belief that is rescaled, and belief that adds up"
    runs = part(runs).drop_vars("fixed_types")
    text = "The first run of each model, with the same random numbers under both rules."
    yield Exhibit(
        section, "memory_runs", text, plot.contribution_panels(runs.isel(replication=0), "memory", "preset")
    )
    figure, (left, right) = side_by_side(2)
    plot.line(part(runs, preset="A"), "drift", "round", by="memory", ax=left)
    plot.line(part(runs, preset="C"), "polarisation", "round", by="memory", ax=right)
    yield Exhibit(
        section, "memory", "How far A drifts from its first round, and how far C polarises.", figure
    )


def _tremble(runs: xr.Dataset) -> Iterator[Exhibit]:
    section = "How much tremble undoes polarisation"
    last = part(runs).isel(round=-1)
    figure, axes = side_by_side(3)
    for result, ax in zip(("polarisation", "conformity", "mean_contribution"), axes, strict=True):
        plot.line(last, result, "tremble", by="preset", ax=ax)
    text = "The study that the paper's last paragraph proposes. Pure chance puts a third on all or nothing."
    for preset in "CD":
        share = polarisation(part(last, preset=preset)).swap_dims(point="tremble")
        text += f" In {preset}, {_fall(share, MOST)}."
    yield Exhibit(section, "tremble", text, figure)


def _fall(share: xr.DataArray, level: float) -> str:
    tremble = crossing(share, "tremble", level)
    if tremble.isnull().all():
        return f"the share does not fall through {level:.0%}"
    first = share.isel(tremble=0).mean().item()
    return f"the share falls from {first:.0%} to {level:.0%} at a tremble of {mean_text(tremble)}"
