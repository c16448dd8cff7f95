"""The report as one HTML page, which needs no other file and no network."""

import base64
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib import resources
from typing import NamedTuple

import xarray as xr

from jaxsim.papers.paper import Paper
from jaxsim.papers.verdicts import READINGS, RULE, Finding, range_text, tally, with_error
from jaxsim.plot.browsing import INSTALL

_TITLE = "Two models of cooperation, reproduced"
_HOW = "How claims are judged"
_COLUMNS = ("Claim", "Paper", "Ours ± standard error", "Range allowed", "Verdict")
_PNG_WIDTH = slice(16, 20)  # where a PNG's header holds it
_SCREEN_SCALE = 0.66  # of a PNG's pixels, which brings its text to the size of the page's


class Picture(NamedTuple):
    section: str
    text: str
    stem: str  # of its files, from the report's folder
    png: bytes


class Chapter(NamedTuple):
    paper: Paper
    findings: list[Finding]
    pictures: list[Picture]
    files: Mapping[str, xr.Dataset]
    pages: Mapping[str, str | None]  # for each file to browse, its page if that could be written


def page(chapters: Sequence[Chapter]) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    made = next(iter(chapters[0].files.values())).attrs
    judged = [chapter for chapter in chapters if chapter.findings]
    links = [f"{each.paper.title}: claims" for each in judged] + [
        f"{each.paper.title}: figures" for each in chapters
    ]
    parts = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_TITLE}</title><style>{style}</style></head><body><h1>{_TITLE}</h1>",
        _paragraph(
            f"Made by jaxsim {made['jaxsim_version']} with seed {made['seed']}, on JAX {made['jax_version']} "
            f"({made['device']}). Every verdict is computed from these runs; † marks a range that is our "
            "reading of a paper's words."
        ),
        "<nav>",
        *(f'<a href="#{_anchor(text)}">{escape(text)}</a>' for text in [*links, _HOW, "Runs"]),
        "</nav>",
        *(part for chapter in judged for part in _section(chapter, "claims", _claims(chapter))),
        _heading(_HOW),
        _paragraph(RULE),
        _paragraph(READINGS),
        *(part for chapter in chapters for part in _section(chapter, "figures", _figures(chapter))),
        *_runs(chapters),
        "</body></html>\n",
    ]
    return "\n".join(parts)


def _anchor(heading: str) -> str:
    return "-".join("".join(filter(str.isalnum, word)) for word in heading.lower().split())


def _heading(text: str) -> str:
    return f'<h2 id="{_anchor(text)}">{escape(text)}</h2>'


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _badge(verdict: str, text: str) -> str:
    return f'<span class="verdict {_anchor(verdict)}">{escape(text)}</span>'


def _section(chapter: Chapter, part: str, body: Iterable[str]) -> Iterator[str]:
    paper = chapter.paper
    yield '<section class="marked">' if paper.mark else "<section>"
    yield _heading(f"{paper.title}: {part}")
    if paper.mark:
        yield f'<p class="mark">{escape(paper.mark)}</p>'
    if part == "claims" or not chapter.findings:
        yield _paragraph(f"{paper.citation} {paper.method}")
    yield from body
    yield "</section>"


def _claims(chapter: Chapter) -> Iterator[str]:
    counts = " ".join(itertools.starmap(_badge, tally(chapter.findings).items()))
    header = "".join(f"<th>{name}</th>" for name in _COLUMNS)
    yield f'<p>{counts}</p><div class="wide"><table><thead><tr>{header}</tr></thead><tbody>'
    yield from map(_row, chapter.findings)
    yield "</tbody></table></div>"


def _row(finding: Finding) -> str:
    claim = finding.claim
    measured = "; ".join(filter(None, [claim.measure, finding.cell]))
    cells = (
        escape(claim.statement)
        + f"<small>{escape(f'{claim.where}. Measured: {measured}. {claim.note}')}</small>",
        escape(claim.published),
        f"{with_error(finding.mean, finding.error, claim.unit)}<small>n = {finding.replications:,}</small>",
        range_text(claim.allowed, claim.unit) + " †" * claim.allowed.is_our_reading,
        _badge(finding.verdict, finding.verdict),
    )
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _figures(chapter: Chapter) -> Iterator[str]:
    for file, browsable in chapter.pages.items():
        if browsable:
            yield f'<p><a href="{escape(browsable)}">Browse every point of {escape(file)}</a></p>'
        else:
            yield _paragraph(f"To browse every point, {INSTALL}, and run: jaxsim explore {file}")
    for section, pictures in itertools.groupby(chapter.pictures, lambda picture: picture.section):
        yield f'<h3>{escape(section)}</h3><div class="figures">'
        for picture in pictures:
            width = round(int.from_bytes(picture.png[_PNG_WIDTH]) * _SCREEN_SCALE)
            source, text = base64.b64encode(picture.png).decode(), escape(picture.text)
            files = " ".join(
                f'<a href="{escape(picture.stem)}.{kind.lower()}">{kind}</a>' for kind in ("PNG", "PDF")
            )
            yield f'<figure style="width: {width}px"><img src="data:image/png;base64,{source}" alt="{text}">'
            yield f"<figcaption>{text} {files}</figcaption></figure>"
        yield "</div>"


def _runs(chapters: Sequence[Chapter]) -> Iterator[str]:
    yield _heading("Runs")
    yield _paragraph(
        "jaxsim.load opens these files. Unless its line says otherwise, all points of a sweep share their "
        "random draws, so it holds as many independent draws as it has replications."
    )
    yield '<ul><li><a href="claims.csv">claims.csv</a>: the tables above, with shares from 0 to 1</li>'
    for chapter in chapters:
        for file, runs in chapter.files.items():
            sizes = ", ".join(f"{dim}: {size:,}" for dim, size in runs.sizes.items())
            draws = "" if runs.attrs.get("shared_draws") else "; independent draws"
            yield f'<li><a href="{escape(file)}">{escape(file)}</a> ({escape(sizes)}{draws})</li>'
    yield "</ul>"
