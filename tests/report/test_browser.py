"""The report in real headless Chromium."""

import itertools
import shutil

import pytest

from mutatis.cli.main import main
from mutatis.results.record import Result
from tests.report.synthetic import (
    agreement_run,
    example,
    heads_run,
    picture,
    probe_run,
    steering_run,
    write_run,
)

playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")

SCRIPT = "😀</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'> "
MARKUP = "<a href='x'>%{x}<br>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    grid = itertools.product(("alpha", "beta"), ("gender", "number"), ("focus", "cls"))
    for index, (model, feature, position) in enumerate(grid):
        for kind, second in (("correlational", "Masc"), ("causal", "Fem")):
            probe_run(
                root / f"{kind}{index}",
                kind,
                augmented=0.6 + index / 100 + 0.1 * (kind == "causal"),
                examples=[example(SCRIPT), example(noun="médic", predicted=("Masc", second))],
                **{"model": model, "feature": feature, "position": position, "layer": "all"},
            )
    probe_run(root / "markup", model=MARKUP, corpus="own", examples=[])
    heads_run(root / "heads")
    heads_run(root / "more-heads", effect=0.4, prompts="winogender")
    steering_run(root / "steering")
    agreement_run(root / "agreement")
    novel = Result({"answer": 42.0}, figures={"new": picture()}, labels={"job": "novel"})
    write_run(root / "novel", novel)
    main(["report", str(root), "--out", str(root / "report.html")])
    return root / "report.html"


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def watched(browser, report):
    page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
    page.set_default_timeout(300_000)  # for a busy machine
    complaints = []
    page.on("console", lambda m: m.type in ("error", "warning") and complaints.append(m.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda r: r.url != report.as_uri() and complaints.append(r.url))
    page.goto(report.as_uri())
    return page, complaints


@pytest.fixture
def page(watched):
    """Whatever a test does in it, the page may log no error and ask for no other file."""
    page, complaints = watched
    yield page
    for active in reversed(page.locator("#filters .active").all()):
        active.select_option(index=0)
    assert complaints == []


def traces(page, selector):
    script = "charts => charts.flatMap(c => c.data.map(({name, x, y}) => ({name, x, y})))"
    return page.eval_on_selector_all(f"{selector} .chart", script)


def plotted(page, name):
    return [x for trace in traces(page, "#probes") if trace["name"] == name for x in trace["x"]]


def test_it_opens_on_figure_8_and_the_filters_reach_every_section(page):
    causal = "Causal probe, augmented test set"
    assert page.locator("#probes .chart").first.bounding_box()["y"] < 300
    assert "0.900 (majority class 0.840), but 0.600" in page.inner_text("#headline")
    assert len(plotted(page, causal)) == page.locator("[data-row]:visible").count() == 9
    assert set(plotted(page, "Majority class, original")) == {None, 0.84}

    for name, value in (("Model", "beta"), ("Feature", "number"), ("Position", "cls")):
        page.get_by_label(name, exact=True).select_option(value)
    assert plotted(page, causal) == [pytest.approx(0.77)]
    assert "0.770" in page.locator("[data-row]:visible").inner_text()
    assert "number from beta’s sentence vector" in page.inner_text("#headline")
    assert "output_dir=causal7" in page.text_content("#probes .commands")
    assert "output_dir=causal0" not in page.text_content("#probes .commands")
    assert page.locator("#layers .chart").count() == 1
    assert page.get_by_label("Probes", exact=True).locator("option").count() == 1
    assert "No run here matches" in page.inner_text("#mediation")

    page.get_by_label("Model", exact=True).select_option("gamma")
    assert "No run here matches" in page.inner_text("#probes")
    assert page.locator("[data-row]:visible").count() == 0
    assert page.locator("#mediation .chart").count() == 1


def test_the_pairs_can_be_searched_and_their_text_stays_text(page):
    sentences = page.locator("#pairs td.prose")
    assert sentences.first.text_content() == f"{SCRIPT}El niño ríe."
    assert sentences.nth(1).locator("mark").all_text_contents() == ["La", "niña"]
    assert page.evaluate("window.ran") is None
    assert MARKUP in page.locator("#probes .chart").last.text_content()
    assert page.locator(".chart a, #accuracies a").count() == 0

    page.get_by_label("Search the sentences").fill("MEDICA")
    assert sentences.all_text_contents() == ["El médico ríe.", "La médica ríe."]
    page.get_by_label("Search the sentences").fill("")
    page.get_by_label("Mistakes").select_option("Mistakes of the correlational probe")
    assert page.locator("#pairs .verdict").all_text_contents() == ["✓", "✓", "✗ Masc", "✓"]
    page.get_by_label("Mistakes").select_option("Mistakes of the causal probe")
    assert sentences.count() == 0


def test_a_head_shows_its_value_on_hover(page):
    cells = page.locator("#mediation .nsewdrag").first
    cells.scroll_into_view_if_needed()
    box = cells.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 2.5 / 4, box["y"] + box["height"] / 2)
    label = page.locator("#mediation .hovertext").text_content()
    assert label == "Layer 1, head 20.1234 (0.1134 to 0.1334)"


def test_an_analysis_lists_its_runs_and_draws_the_chosen_one(page):
    totals = page.locator("#mediation td[title='all/te']")
    assert totals.all_text_contents() == ["0.247", "0.800"]
    page.get_by_label("gamma · winogender").check()
    assert page.locator("#mediation .chart").evaluate("chart => chart.data[0].z[1][2]") == 0.4
    assert "output_dir=more-heads" in page.inner_text("#mediation .commands")
    page.get_by_label("gamma · winobias").check()


def test_other_analyses_get_their_charts_figures_metrics_and_commands(page):
    curves = [(each["name"], each["y"]) for each in traces(page, "#use") if each["name"]]
    assert curves == [
        ("causal probe", [0.9] * 3),
        ("causal probe", [0.3] * 3),
        ("random", [0] * 3),
        ("Patched at the noun", [1, 2, 3]),
        ("Patched at the target", [2, 3, 4]),
    ]
    assert page.locator("#other img").evaluate("image => image.naturalWidth") > 0
    assert "mutatis novel" in page.inner_text("#other")
    page.click("#other details.metrics summary")
    assert "42.000" in page.locator("#other table.metrics").inner_text()
    page.get_by_label("Search names").fill("winobias")
    page.click("#runs .run summary")
    assert "undefined" in page.locator("#runs table").inner_text()


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator("#probes .nsewdrag").first.bounding_box()["width"] > 150
