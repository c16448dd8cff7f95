"""What the public goods paper says of its simulations, and what each statement is tested on."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from jaxsim.analysis.clusters import cut, merges
from jaxsim.analysis.herding import drift, level_shares, polarisation
from jaxsim.papers.paper import Runs
from jaxsim.papers.public_goods.experiments import (
    AS_RUN,
    AS_WRITTEN,
    CASES,
    PAPER_RUNS,
    Case,
    part,
    runs_of,
)
from jaxsim.papers.verdicts import CLOSE, MOST, POSITIVE, Claim, read_as, reported

# The section, and the percentages of runs that it gives for the clusters.
CLUSTER_SIZES = {
    ("A", 100): ("Sec. III.1", (31, 32, 11, 21, 3, 2)),
    ("A", 1000): ("Sec. III.1", (98,)),
    ("B", 100): ("Sec. III.2", (49, 36, 1, 4, 4, 6)),
    ("B", 1000): ("Sec. III.2", (97,)),
    ("C", 100): ("Sec. III.3", (86, 6, 2, 6)),
    ("C", 1000): ("Sec. III.3", (81, 17, 1, 1)),
    ("D", 100): ("Sec. III.4", (82, 5, 9, 1, 1, 2)),
}
# Means of the runs that the author published (github.com/mpereda/Herding_in_PGG), in round 14.
PUBLISHED_POLARISATION = {("A", 100): 0.368, ("C", 100): 0.840, ("C", 1000): 0.332}
PUBLISHED_DRIFT = 0.110  # of A with 100 agents

_POLARISATION = "share on 0 or 10 in round 14"


def claims(runs: Runs) -> Iterator[Claim]:
    cases = {case: runs_of(runs, case) for case in CASES}
    for case, these in cases.items():
        yield from _of_clusters(case, these)
        if case.agents == 1000:
            yield from _of_large_groups(case, these, part(runs["models"], preset=case.preset, agents=100))
        else:
            yield from _of_midsized_groups(case, these)
    yield from _of_published_runs(runs, cases)


def _name(case: Case) -> str:
    way = {AS_RUN: ", as run (6 and 5 agents fixed)", AS_WRITTEN: ", as written (6% and 5% fixed)"}
    return f"{case.preset} with {case.agents:,} agents{way.get(case.fixed_types, '') * (case.agents > 100)}"


def _final_polarisation(runs: xr.Dataset) -> xr.DataArray:
    return polarisation(runs.isel(round=-1))


def _of_clusters(case: Case, runs: xr.Dataset) -> Iterator[Claim]:
    if case[:2] not in CLUSTER_SIZES:
        return
    section, published = CLUSTER_SIZES[case[:2]]
    shares = level_shares(runs).to_numpy()
    sets = shares.reshape(-1, PAPER_RUNS, *shares.shape[1:])
    sizes = np.sort([np.bincount(cut(merges(each), case.k))[1:] for each in sets])[:, ::-1] / PAPER_RUNS
    largest = xr.DataArray(sizes[:, 0], dims="replication")
    yield Claim(
        section,
        f"{_name(case)}: {PAPER_RUNS} runs can put {max(published)}% in the largest of {case.k} clusters.",
        ", ".join(map(str, published)) + "%",
        f"largest cluster in a set of {PAPER_RUNS} runs",
        largest,
        reported(max(published) / 100, 0.01, largest, 1),
        note=f"Our sets average {', '.join(f'{100 * size:.0f}' for size in sizes.mean(0))}%, largest first. "
        f"The largest ranges from {largest.min().item():.0%} to {largest.max().item():.0%}.",
    )


def _of_midsized_groups(case: Case, runs: xr.Dataset) -> Iterator[Claim]:
    if case.preset == "B":
        given = runs["mean_contribution"].isel(round=-1) / runs["level"].max()
        yield Claim(
            "Sec. III.2",
            f"{_name(case)}: contributions centre on about half of the endowment.",
            "about 50%",
            "mean contribution in round 14",
            given,
            read_as(0.5 - CLOSE, 0.5 + CLOSE),
        )
    if case.preset in "CD":
        section, share = CLUSTER_SIZES[case[:2]][0], polarisation(runs)
        last = share.isel(round=-1, drop=True)
        statement = f"{_name(case)}: most agents end up giving all or nothing."
        yield Claim(section, statement, "most", _POLARISATION, last, read_as(low=MOST))
        if case.preset == "C":
            statement = f"{_name(case)}: polarisation grows as the rounds pass."
            rise = share.diff("round")
            yield Claim(
                section, statement, "grows", "rise from each round to the next", rise, POSITIVE, "points"
            )


def _of_large_groups(case: Case, large: xr.Dataset, midsized: xr.Dataset) -> Iterator[Claim]:
    yield Claim(
        "Sec. IV",
        f"{_name(case)}: runs are more alike than with 100 agents.",
        "more alike",
        "distance of a run from the mean run, 100 agents minus 1,000",
        _distance_from_mean(midsized) - _distance_from_mean(large),
        POSITIVE,
        "",
    )
    shares = level_shares(large)
    yield Claim(
        "Sec. III.2, IV",
        f"{_name(case)}: runs end around the distribution that they start from.",
        "around it",
        "a run's largest change of a level's share, from round 1 to round 14",
        # Signed changes would cancel in the mean, however far each run of A or B went.
        abs(shares.isel(round=-1, drop=True) - shares.isel(round=0, drop=True)).max("level"),
        read_as(high=CLOSE),
        "points",
    )
    if case.preset in "CD":
        yield Claim(
            "Sec. III.3, IV",
            f"{_name(case)}: polarisation is much lower than with 100 agents.",
            "much lower",
            f"{_POLARISATION}, 100 agents minus 1,000",
            _final_polarisation(midsized) - _final_polarisation(large),
            read_as(low=CLOSE),
            "points",
        )


def _distance_from_mean(runs: xr.Dataset) -> xr.DataArray:
    shares = level_shares(runs)
    return ((shares - shares.mean("replication")) ** 2).sum(["round", "level"]) ** 0.5


def _of_published_runs(runs: Runs, cases: dict[Case, xr.Dataset]) -> Iterator[Claim]:
    for case, these in cases.items():
        if value := PUBLISHED_POLARISATION.get((case.preset, case.agents)):
            share = _final_polarisation(these)
            statement = f"{_name(case)} gives the polarisation of the published runs."
            allowed = reported(value, 0.001, share, PAPER_RUNS)
            yield Claim("Published runs", statement, f"{value:.1%}", _POLARISATION, share, allowed)
    for memory, rule in ((1, "as run (memory = 1)"), (np.inf, "as written (memory = ∞)")):
        moved = drift(part(runs["memory"], preset="A", memory=memory)).isel(round=-1)
        yield Claim(
            "Sec. II, published runs",
            f"A with 100 agents, {rule}, drifts as far as the published runs.",
            f"{PUBLISHED_DRIFT:.3f}",
            "squared distance between the shares of rounds 1 and 14",
            moved,
            reported(PUBLISHED_DRIFT, 0.001, moved, PAPER_RUNS),
            "",
        )
