"""`jaxsim reproduce`: from the papers' experiments to a folder of runs, figures and one page."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from jaxsim import plot
from jaxsim.checks import check_seed
from jaxsim.errors import unknown
from jaxsim.papers import dictator, open_questions, public_goods
from jaxsim.papers.page import Chapter, Picture, page
from jaxsim.papers.verdicts import Allowed, Finding, judge
from jaxsim.paths import PathLike
from jaxsim.plot.browsing import can_explore
from jaxsim.plot.folder import filling
from jaxsim.sweeps.files import save

PAPERS = {
    "public-goods": public_goods.PAPER,
    "dictator": dictator.PAPER,
    "open-questions": open_questions.PAPER,
}


def write_report(
    out: PathLike,
    paper: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    announce: Callable[[str], None] = lambda step: None,
) -> dict[str, list[Finding]]:
    """Reproduce one chapter or all into the folder `out`, and return each one's findings."""
    if paper is not None and paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    check_seed(seed)
    names = list(PAPERS) if paper is None else [paper]
    with filling(Path(out).expanduser(), overwrite, ["figures", "pages", "runs"]) as folder:
        chapters = {name: _reproduce(name, seed, folder, announce) for name in names}
        (folder / "index.html").write_text(page(list(chapters.values())), "utf-8")
        findings = {name: chapter.findings for name, chapter in chapters.items()}
        _table(findings).to_csv(folder / "claims.csv", index=False)
    return findings


def _reproduce(name: str, seed: int, folder: Path, announce: Callable[[str], None]) -> Chapter:
    paper, prefix = PAPERS[name], name.replace("-", "_")
    announce(f"{name}: running the experiments")
    runs = paper.run(seed)
    files = {f"runs/{prefix}_{experiment}.nc": sweep for experiment, sweep in runs.items()}
    for file, sweep in files.items():
        save(sweep, folder / file)
    findings = [judge(claim) for claim in paper.claims(runs)]

    announce(f"{name}: drawing the figures")
    pictures = []
    for exhibit in paper.exhibits(runs):
        stem = f"figures/{prefix}_{exhibit.name}"
        plot.save(exhibit.drawn, folder / f"{stem}.png", folder / f"{stem}.pdf")
        pictures.append(Picture(exhibit.section, exhibit.text, stem, (folder / f"{stem}.png").read_bytes()))
    pages: dict[str, str | None] = {}
    for experiment in paper.browsed:
        browsable = f"pages/{prefix}_{experiment}.html" if can_explore() else None
        pages[f"runs/{prefix}_{experiment}.nc"] = browsable
        if browsable:
            plot.explore(runs[experiment], folder / browsable, title=f"{paper.title}: {experiment}")
    return Chapter(paper, findings, pictures, files, pages)


def _table(findings: dict[str, list[Finding]]) -> pd.DataFrame:
    words = ("where", "statement", "published", "measure")
    rows = [
        (paper, *(getattr(finding.claim, name) for name in words), *finding.claim.allowed, *finding[1:])
        for paper, each in findings.items()
        for finding in each
    ]
    return pd.DataFrame(rows, columns=["paper", *words, *Allowed._fields, *Finding._fields[1:]])
