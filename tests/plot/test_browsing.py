"""The page of `jaxsim explore`, driven in Chromium if that is on the PATH."""

import re
import shutil
import sys

import numpy as np
import pytest
import xarray as xr
from made_up_sweeps import own, skipping, table
from scipy import stats

import jaxsim
from jaxsim import InputError, plot
from jaxsim.sweeps.summaries import summarise

pytest.importorskip("plotly")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


class Visit:
    def __init__(self, page):
        self.page = page

    def choose(self, **choices):
        for control, label in choices.items():
            self.page.select_option(f"#{control}", label=label)

    def slide(self, axis, index):
        self.page.locator(f"[data-axis='{axis}']").fill(str(index))

    def traces(self, field, where="#map"):
        script = f"plots => plots.map(plot => plot.data[0].{field})"
        return [np.array(each, float) for each in self.page.eval_on_selector_all(where, script)]

    def details(self, field):
        captions = self.page.locator("figcaption").all_text_contents()
        return dict(zip(captions, self.traces(field, "#details .js-plotly-plot"), strict=True))

    def point_at(self, x, y):
        """Move the mouse to these coordinates of the map, and return what the page then says."""
        box = self.page.locator("#map .nsewdrag").bounding_box()
        across, up = self.page.eval_on_selector("#map", "m => [m.layout.xaxis.range, m.layout.yaxis.range]")
        self.page.mouse.move(0, 0)
        self.page.wait_for_selector("#reading", state="hidden")
        self.page.mouse.move(
            box["x"] + np.interp(x, across, [0, box["width"]]),
            box["y"] + np.interp(y, up, [box["height"], 0]),
        )
        return self.page.wait_for_selector("#reading").text_content()

    def click(self, x, y):
        reading = self.point_at(x, y).splitlines()[-1]
        self.page.mouse.down()
        self.page.mouse.up()
        return self.page.locator("#clicked", has_text=reading).text_content()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a sweep's page without a network. It may raise no error, and ask for no other file."""
    page, troubles = browser.new_page(offline=True, viewport={"width": 1200, "height": 900}), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: request.url.endswith("page.html") or troubles.append(request.url))

    def open_page(runs, **options):
        plot.explore(runs, tmp_path / "page.html", overwrite=True, **options)
        page.goto((tmp_path / "page.html").as_uri())
        return Visit(page)

    yield open_page
    page.close()
    assert not troubles


def assert_reads(text, sample):
    mean, error, runs = re.search(r": (\S+) ± (\S+) \((\d+) runs", text).groups()
    rounding = 0.51 * 10.0 ** -len(error.partition(".")[2])
    assert rounding < 0.06 * stats.sem(sample) and int(runs) == len(sample)
    assert [float(mean), float(error)] == pytest.approx(
        [np.mean(sample.values), stats.sem(sample)], abs=rounding
    )


def test_the_controls_pick_what_is_shown_and_a_cell_gives_its_numbers(visit):
    runs = own(40, a=[0, 1, 2], b=[0.5, 0.25], c=[1, 10, np.inf], network=["ring", "hubs"])
    runs["other"] = 1e6 + runs.score / 1000
    means, page = runs.mean("replication").sortby("b"), visit(runs)
    np.testing.assert_allclose(page.traces("z")[0], means.score.sel(c=1, network="ring").T)

    page.choose(result="other", x="c", y="network")
    page.slide("a", 2)
    page.slide("b", 1)
    assert page.page.locator("#sliders span").all_text_contents() == ["a = 2", "b = 0.5"]
    np.testing.assert_allclose(page.traces("z")[0], means.other.sel(a=2, b=0.5).T, rtol=1e-14)
    assert page.traces("zmax")[0] == pytest.approx(means.other.max().item(), rel=1e-14)
    sample = runs.other.sel(a=2, b=0.5, c=np.inf, network="hubs")
    text = page.point_at(2, 1)
    assert text.startswith("c = ∞, network = hubs")
    assert_reads(text, sample)

    assert page.click(2, 1).startswith("a = 2, b = 0.5, c = ∞, network = hubs")
    counts, edges = np.histogram(sample, 20)
    np.testing.assert_array_equal(page.details("y")["other between runs"], counts)
    np.testing.assert_allclose(
        page.details("x")["other between runs"], (edges[1:] + edges[:-1]) / 2, rtol=1e-14
    )
    page.slide("a", 0)  # the clicked cell follows the controls
    assert_reads(page.page.text_content("#clicked"), runs.other.sel(a=0, b=0.5, c=np.inf, network="hubs"))

    page.choose(x="network")  # the axes trade places
    np.testing.assert_allclose(page.traces("z")[0], means.other.sel(a=0, b=0.5), rtol=1e-14)
    page.choose(result="score", y="the result", x="a")
    line = runs.score.sel(b=0.5, c=1, network="ring")
    np.testing.assert_allclose(page.traces("error_y.array")[0], stats.sem(line, axis=1), rtol=1e-6)
    assert_reads(page.point_at(1, line[1].mean().item()), line[1])


@pytest.mark.parametrize("summary", [False, True])
def test_a_click_shows_the_course_over_the_rounds(visit, summary):
    model, axes = jaxsim.PublicGoods(levels=(0, 1, 10)), {"free_riders": [0, 0.6], "cooperators": [0.1, 0.5]}
    runs, shown = (
        jaxsim.sweep(model, axes, replications=20, skip_invalid=True, summary=each)
        for each in (False, summary)
    )
    point, page = runs.sel(free_riders=0.6, cooperators=0.1), visit(shown)
    assert_reads(page.click(1, 0), point.mean_contribution.sel(round=14))
    courses = page.details("y")
    np.testing.assert_allclose(
        courses["mean_contribution by round"], point.mean_contribution.mean("replication"), rtol=1e-6
    )
    np.testing.assert_allclose(
        courses["polarisation by round"],
        point.counts[..., [0, 2]].sum("level").mean("replication") / 100,
        rtol=1e-6,
    )
    assert ("mean_contribution between runs, in round 14" in courses) != summary

    page.choose(result="counts")
    page.slide("round", 2)
    by_level = page.details("y")["counts by level, at round = 3"]
    np.testing.assert_allclose(by_level, point.counts.sel(round=3).mean("replication"), rtol=1e-6)
    assert np.isnan(page.traces("z")[0]).tolist() == [[False, False], [False, True]]
    assert "skipped" in page.click(1, 1) and not page.details("y")


def test_tables_of_points_and_a_single_point(visit):
    grid = table({"z": [0, 1]}, x=[1, 0, 1, 0], y=[0, 0, 1, 1], follows=[5, 5, 6, 6])
    page = visit(skipping(grid, lambda runs: runs.x + runs.y + runs.z != 0))
    assert_reads(page.point_at(1, 0), grid.score[0, 0])
    assert "skipped" in page.point_at(0, 0) and "Also varying: follows" in page.page.text_content("#about")

    scattered = table({"z": [0, 1]}, x=[0.1, 0.9, 0.5], y=[3, 1, 2]).isel(point=[2, 0, 1])
    page = visit(summarise(scattered).assign_coords(precise=(scattered.x > 0.2) | (scattered.z == 0)))
    page.choose(x="x", y="y")
    page.slide("z", 1)
    text = page.point_at(0.1, 3)
    assert text.startswith("point = 0, x = 0.1, y = 3")
    assert_reads(text, scattered.score.sel(point=0, z=1))
    assert "short of the precision" in text and "short" not in page.point_at(0.9, 1)

    assert not page.page.text_content("#note")
    assert "2 points lie behind" in visit(table(x=[0, 0, 0, 1], y=[0, 0, 0, 1])).page.text_content("#note")

    page = visit(own())
    assert_reads(page.page.text_content("#clicked"), own().score)
    assert page.details("y")["score between runs"].sum() == 5


def test_labels_stay_text(visit):
    names = ["</script><img src=x onerror=alert(1)>", '<a href="#">$x$</a>', "<!--<script>&amp;"]
    runs = own(**{"<b>axis</b>": names, "x": [0, 1]}).rename(score="<i>r</i>").assign_attrs(model="<u>m</u>")
    page = visit(runs, title="<s>$title</s>")
    page.choose(x="x", y="<b>axis</b>")
    assert page.page.locator("#map .ytick text").all_text_contents() == names
    assert page.page.text_content("#map .ytitle") == "<b>axis</b>"
    assert page.click(0, 0).startswith(f"<b>axis</b> = {names[0]}, x = 0 — <i>r</i>: ")
    assert page.page.text_content("#details .xtitle") == "<i>r</i>"
    assert page.page.title() == "<s>$title</s>" and "<u>m</u>" in page.page.text_content("#about")
    assert not page.page.locator("img, a[href='#'], b, i, u, s").count()


def test_the_papers_grid_stays_under_10_mb(cli, tmp_path):
    runs = jaxsim.sweep(jaxsim.Dictator(agents=10, rounds=2), jaxsim.PAPER_GRID, replications=10)
    jaxsim.save(runs, tmp_path / "grid.nc")
    assert cli("explore grid.nc --out page.html") == (0, "Open page.html\n", "")
    assert (tmp_path / "page.html").stat().st_size < 10e6
    assert cli("explore grid.nc --select w_emp_neg=1/3 --result converged").status == 0
    assert "w_emp_neg = 1/3" in (text := (tmp_path / "grid.html").read_text("utf-8"))
    assert "Not shown: mean_donation" in text


def test_a_sweep_too_large_is_refused_before_it_is_read(tmp_path):
    counts = np.broadcast_to(np.int32(1), (1000, 1000, 1000, 14, 6))
    runs = xr.Dataset({"counts": (("a", "b", "replication", "round", "level"), counts)})
    with pytest.raises(InputError, match=r"1,000,000 points.*100 MB.*--select.*--result.*counts takes"):
        plot.explore(runs, tmp_path / "page.html")
    deep = np.broadcast_to(np.float32(1), (10**4, 10**8))
    with pytest.raises(InputError, match="summarise them first"):
        plot.explore(xr.Dataset({"score": (("a", "replication"), deep)}), tmp_path / "page.html")
    assert not list(tmp_path.iterdir())


def test_refusals_lose_nothing(refused, tmp_path, monkeypatch):
    jaxsim.save(own(x=[0, 1]), tmp_path / "own.nc")
    (tmp_path / "mine.html").write_text("mine")
    assert "already exists" in refused("explore own.nc --out mine.html")
    assert "must end in .html" in refused("explore own.nc --out own.nc --overwrite")
    assert "did you mean 'score'" in refused("explore own.nc --result scor")
    monkeypatch.setitem(sys.modules, "plotly", None)
    assert "pip install plotly" in refused("explore own.nc")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["mine.html", "own.nc"]
    assert (tmp_path / "mine.html").read_text() == "mine"
