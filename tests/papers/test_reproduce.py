"""The report. It is made once, and its tests share it, so they stay in this one file."""

import contextlib
import html.parser
import io
import re
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from checks import assert_mean
from legibility import assert_legible

import jaxsim
from jaxsim import InputError
from jaxsim.analysis.selection import select
from jaxsim.cli import main
from jaxsim.papers import dictator, open_questions, public_goods
from jaxsim.papers.page import Chapter, page
from jaxsim.papers.report import PAPERS
from jaxsim.papers.verdicts import (
    FAILS,
    HOLDS,
    NOT_TESTABLE,
    POSITIVE,
    TOO_CLOSE,
    Allowed,
    Claim,
    judge,
    read_as,
    reported,
    tally,
)
from jaxsim.plot.folder import filling


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "notes.txt").write_text("mine")
    (folder / "index.html").write_text("an older report")
    with pytest.raises(SystemExit) as ending, contextlib.redirect_stdout(io.StringIO()):
        main(["reproduce", "--out", str(folder), "--overwrite"])
    assert ending.value.code == 0
    return folder


def runs_of(report, prefix):
    return {file.stem.removeprefix(prefix): jaxsim.load(file) for file in report.glob(f"runs/{prefix}*")}


def verdict(verdicts, *words):
    (found,) = [value for statement, value in verdicts.items() if all(word in statement for word in words)]
    return found


def verdicts_in(report):
    return pd.read_csv(report / "claims.csv").set_index("statement").verdict


def verdicts_of(paper, runs):
    return {claim.statement: judge(claim).verdict for claim in paper.claims(runs)}


class Tags(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@pytest.mark.study
def test_the_page_holds_every_figure_and_links_every_file(report):
    tags = Tags((report / "index.html").read_text("utf-8")).found
    names = [tag for tag, _ in tags]
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == len(list(report.glob("figures/*.png"))) == len(list(report.glob("figures/*.pdf")))
    assert all(source.startswith("data:image/png") for source in sources) and "link" not in names
    assert names.index("table") < names.index("img")
    anchors = {f"#{attributes['id']}" for _, attributes in tags if "id" in attributes}
    files = {file.relative_to(report).as_posix() for file in report.rglob("*") if file.is_file()}
    links = {attributes["href"] for _, attributes in tags if "href" in attributes}
    assert links == (files | anchors) - {"index.html", "notes.txt"}
    assert (report / "notes.txt").read_text() == "mine"


@pytest.mark.study
def test_known_differences_from_the_papers_are_reported(report):
    verdicts = verdicts_in(report)
    for words in [
        ["31.6%"],
        ["closest to 30%"],
        ["selfish outnumber"],
        ["keep everything"],
        ["converges within"],
        ["C with 1,000", "as written", "much lower"],
        ["memory = ∞"],
    ]:
        assert verdict(verdicts, *words) == FAILS, words
    for words in [["C with 1,000", "as run", "much lower"], ["C with 100", "most agents"], ["30 to 40%"]]:
        assert verdict(verdicts, *words) == HOLDS, words
    assert verdict(verdicts, "49% in the largest") == NOT_TESTABLE


@pytest.mark.study
def test_the_saved_runs_match_the_reference_figures_and_the_table(report):
    best = jaxsim.load(report / "runs/dictator_grid.nc").sel(dictator.experiments.BEST_CELL).mean_donation
    assert_mean(best, 0.3256, 0.0052 / 20, 0.00005)
    row = pd.read_csv(report / "claims.csv").set_index("published").loc["31.6%"]
    assert [row["mean"], row["error"]] == pytest.approx(
        [best.values.mean(), best.values.std(ddof=1) / 10], rel=1e-5
    )

    sizes = jaxsim.load(report / "runs/public_goods_group_size.nc")
    as_run = sizes.isel(point=sizes.fixed_types == "6 and 5 agents")
    assert set((as_run.free_riders * as_run.agents).round().values) == {6}
    assert set(as_run.agents.values) == {10**power for power in range(1, 7)}


@pytest.mark.study
def test_verdicts_change_with_the_public_goods_model(report):
    before = verdicts_in(report)
    after = verdicts_of(public_goods.PAPER, public_goods.experiments.run(0, jaxsim.PublicGoods(tremble=0.5)))
    for words in [["C with 100", "most agents"], ["C with 1,000", "as run", "much lower"]]:
        assert (verdict(before, *words), verdict(after, *words)) == (HOLDS, FAILS)


@pytest.mark.study
def test_verdicts_change_with_the_dictator_model(report):
    before = verdicts_in(report)
    changed = jaxsim.Dictator(free_riders=0.1, susceptibility_max=0.1, convergence_tolerance=1)
    after = verdicts_of(dictator.PAPER, dictator.experiments.run(0, changed))
    assert (verdict(before, "30 to 40%"), verdict(after, "30 to 40%")) == (HOLDS, FAILS)
    for words in ["selfish outnumber", "converges within"]:
        assert (verdict(before, words), verdict(after, words)) == (FAILS, HOLDS)


@pytest.mark.study
@pytest.mark.parametrize(
    ("paper", "prefix"), [(paper, f"{name.replace('-', '_')}_") for name, paper in PAPERS.items()]
)
def test_no_text_is_clipped_or_overlaps(report, paper, prefix):
    for exhibit in paper.exhibits(runs_of(report, prefix)):
        assert_legible(exhibit.drawn)


@pytest.mark.study
def test_the_page_ends_with_our_answers_marked_as_ours(report):
    text = (report / "index.html").read_text("utf-8")
    assert text.count('<section class="marked">') == 1
    ours = text[text.rindex("<section") : text.rindex("</section>")]
    assert html.escape(open_questions.PAPER.mark) in ours
    captions = re.findall("<figcaption>(.*?) <a", ours)
    assert len(captions) == ours.count("<h3>") == 8
    assert all(" ± " in caption and "nan" not in caption for caption in captions)


@pytest.mark.study
def test_our_runs_match_a_separate_implementation(report):
    runs = runs_of(report, "open_questions_")
    for point, expected in [
        ({"varied": "conviction", "conviction": 0.5}, 0.3274),
        ({"varied": "tolerance", "tolerance": 0.1}, 0.3347),
        ({"varied": "w_spread", "w_spread": 0.5}, 0.4170),
        ({"subsidy": 0.5, "subsidy_rounds": np.inf}, 0.3225),
        ({"subsidy": 0.5, "subsidy_rounds": 10}, 0.3327),
    ]:
        assert_mean(select(runs["giving"], point).mean_donation, expected, 0.0004, 0.00005)
    assert_mean(runs["rewiring"].assortment.sel(rewiring=0.5), 0.662, 0.002, 0.0005)
    neutral = select(runs["giving"], {"varied": "conviction", "conviction": 0})
    best = runs_of(report, "dictator_")["grid"].sel(dictator.experiments.BEST_CELL)
    np.testing.assert_allclose(neutral.mean_donation, best.mean_donation, atol=1e-5)
    # With shared draws, an error across graphs would leave out the noise of the runs.
    assert not runs["network_mean_donation"].shared_draws and not runs["network_polarisation"].shared_draws


@pytest.mark.study
@pytest.mark.parametrize(
    ("file", "at"),
    [
        ("public_goods_models", {"point": 7}),
        ("open_questions_giving", {"point": 30}),
        ("open_questions_network_polarisation", {"network": "random 3"}),
    ],
)
def test_saved_runs_replay(report, file, at):
    assert jaxsim.replay(report / f"runs/{file}.nc", {**at, "replication": 2}).replication == 2


def claim_on(means, allowed):
    """Cells with these means and a standard error of 1."""
    noise = np.tile([-1, 1], 5000) * 9999**0.5
    sample = xr.DataArray(np.add.outer(means, noise), {"cell": range(len(means))}, ("cell", "replication"))
    return Claim("<i>", "<script>", "<b>", "<u>", sample, allowed, "")


@pytest.mark.parametrize(
    ("means", "expected", "cell"),
    [
        ([3.1, 10, 16.9, 3.05], HOLDS, 3),
        ([10, 2.9], TOO_CLOSE, 1),
        ([22.9, 10], TOO_CLOSE, 0),
        ([0, -3.1], FAILS, 1),
        ([23.1, 0], FAILS, 0),
        ([np.nan, 10], HOLDS, 1),
    ],
)
def test_the_rule(means, expected, cell):
    finding = judge(claim_on(means, Allowed(0, 20)))
    assert (finding.verdict, finding.mean, finding.error) == (
        expected,
        pytest.approx(means[cell]),
        pytest.approx(1),
    )


@pytest.mark.parametrize(
    ("mean", "allowed", "expected"),
    [
        (0.49, Allowed(0.05, 0.93), NOT_TESTABLE),
        (0.93, Allowed(0.05, 0.93), NOT_TESTABLE),
        (0.99, Allowed(0.05, 0.93), FAILS),
        (0.49, Allowed(0.39, 0.6), NOT_TESTABLE),
        (0.49, Allowed(0.4, 0.59), HOLDS),
        (0.98, Allowed(0.85, 1.11), HOLDS),
        (0.7, read_as(low=0.5), HOLDS),
    ],
)
def test_a_check_that_can_hardly_fail_is_left_out_of_the_tally(mean, allowed, expected):
    claim = claim_on([0], allowed)
    finding = judge(claim._replace(sample=mean + claim.sample / 1000, unit="%"))
    assert finding.verdict == expected
    counts = tally([finding])
    assert counts.pop(NOT_TESTABLE, None) == (
        "1 more left out as not testable" if expected == NOT_TESTABLE else None
    )
    assert counts == {name: f"{name}: {int(name == expected)}" for name in (HOLDS, TOO_CLOSE, FAILS)}


def test_the_check_that_large_groups_stay_put_fails_for_small_ones():
    small = jaxsim.sweep(jaxsim.PublicGoods(), replications=200)
    claims = public_goods.claims._of_large_groups(public_goods.experiments.CASES[1], small, small)
    assert verdict({claim.statement: judge(claim).verdict for claim in claims}, "end around") == FAILS


def test_no_effect_is_not_a_positive_one_and_no_run_decides_nothing():
    claim = claim_on([0], POSITIVE)
    assert judge(claim._replace(sample=claim.sample * 0)).verdict == FAILS
    assert judge(claim._replace(sample=claim.sample * np.nan)).verdict == TOO_CLOSE


def test_a_papers_number_allows_its_rounding_and_its_sampling_error():
    sample = xr.DataArray([-2, 0, 2], dims="replication")
    assert reported(30, 1, sample, their_runs=4) == (30 - 3.5, 30 + 3.5, False)


def test_text_stays_text():
    runs = xr.Dataset(attrs=dict.fromkeys(["seed", "device", "jax_version", "jaxsim_version"], "<script>"))
    chapter = Chapter(
        dictator.PAPER,
        [judge(claim_on([9], POSITIVE))],
        [],
        {"<script>": runs},
        {"<b>": None, "<i>": '"><u>'},
    )
    assert not {"script", "i", "b", "u"} & {tag for tag, _ in Tags(page([chapter])).found}


@pytest.mark.parametrize("has_plotly", [True, False])
def test_one_chapter_alone_with_or_without_a_page_to_browse(cli, tmp_path, monkeypatch, has_plotly):
    if has_plotly:
        pytest.importorskip("plotly")
    else:
        monkeypatch.setitem(sys.modules, "plotly", None)
    quick = dictator.PAPER._replace(
        run=lambda seed: {"grid": jaxsim.sweep(jaxsim.PublicGoods(), replications=200)},
        claims=lambda runs: [claim_on([9], POSITIVE)],
        exhibits=lambda runs: [],
    )
    monkeypatch.setitem(PAPERS, "dictator", quick)
    assert cli("reproduce dictator").status == 0
    assert set(pd.read_csv(tmp_path / "report/claims.csv").paper) == {"dictator"}
    assert not list(tmp_path.rglob("public_goods*"))
    text = (tmp_path / "report/index.html").read_text("utf-8")
    assert (tmp_path / "report/pages/dictator_grid.html").exists() == has_plotly
    assert ('href="pages/dictator_grid.html"' in text) == has_plotly
    assert ("jaxsim explore runs/dictator_grid.nc" in text) != has_plotly


def test_a_chapter_that_is_no_papers_is_marked_and_needs_no_claims():
    runs = xr.Dataset(attrs=dict.fromkeys(["seed", "device", "jax_version", "jaxsim_version"], 0))
    text = page([Chapter(dictator.PAPER._replace(mark="Ours alone."), [], [], {"runs.nc": runs}, {})])
    tags = Tags(text).found
    assert ("section", {"class": "marked"}) in tags and "table" not in dict(tags)
    assert "Ours alone." in text and dictator.PAPER.citation in text


def test_a_report_without_claims_has_a_table_that_opens(cli, tmp_path, monkeypatch):
    runs = {"quick": jaxsim.sweep(jaxsim.PublicGoods(), replications=200)}
    quick = open_questions.PAPER._replace(run=lambda seed: runs, exhibits=lambda runs: [])
    monkeypatch.setitem(PAPERS, "open-questions", quick)
    assert cli("reproduce open-questions").status == 0
    assert pd.read_csv(tmp_path / "report/claims.csv").verdict.empty
    assert "; independent draws" in (tmp_path / "report/index.html").read_text("utf-8")


def test_bad_requests_are_refused_before_any_work(refused, tmp_path):
    (tmp_path / "runs").write_text("mine")
    assert "not empty" in refused("reproduce --out", tmp_path.parent)
    assert "runs: it exists and is not a folder" in refused("reproduce --out . --overwrite")
    assert "is not a folder" in refused("reproduce --out runs --overwrite")
    assert "cannot write" in refused("reproduce --out missing/report")
    assert "did you mean 'public-goods'" in refused("reproduce public_goods")
    assert "seed must be" in refused("reproduce --seed -1")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"runs": "mine"}


def test_an_interruption_or_a_clash_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "a").write_text("old")
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt), filling(folder, overwrite=True) as draft:
            (draft / "a").write_text("new")
            raise KeyboardInterrupt
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="is not a file"), filling(tmp_path, overwrite=True) as draft:
        (draft / "a").write_text("new")
        (draft / "b").write_text("new")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "b"]
    assert (tmp_path / "a").read_text() == "old"
