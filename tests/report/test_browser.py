"""The report in real headless Chromium."""

import itertools
import re
import shlex
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from mutatis.cli.main import main
from mutatis.effects.proportions import proportion
from mutatis.figures.steering import NAMES
from mutatis.results.comparison import compare
from mutatis.results.folder import load_result
from mutatis.results.record import Result
from mutatis.results.status import write_status
from tests.report.synthetic import (
    agreement_run,
    cut_last_lines,
    every_kind_of_chart,
    example,
    heads_run,
    picture,
    probe_run,
    steering_run,
    tokens_run,
    write_run,
)

playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")

SCRIPT = "😀</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'> "
MARKUP = "<a href='x'>%{x}<br>"
OWN = ("file:", "blob:", "data:", "about:")
FEW = "#feature=number"  # a view with few charts, since drawing them is most of these tests' time
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    grid = itertools.product(("alpha", "beta"), ("focus", "cls"))
    for index, (model, position) in enumerate(grid):
        for kind, second in (("correlational", "Masc"), ("causal", "Fem")):
            examples = [example(SCRIPT), example(noun="médic", predicted=("Masc", second))]
            examples += [example("Este Año, "), example("En español, ", predicted=("Fem", "Fem"))]
            probe_run(
                root / f"{kind}{index}",
                kind,
                augmented=(0.6, 0.61, 0.75, 0.63)[index] + 0.125 * (kind == "causal"),
                examples=examples * (index == 2),
                depth=2 + index,
                **{"model": model, "position": position, "layer": "all" if index % 2 else 2},
            )
    probe_run(root / "markup", model=MARKUP, feature="number", examples=[])
    heads_run(root / "heads")
    heads_run(root / "more heads; $x", effect=0.4, model="delta", prompts="winogender")
    cut_last_lines(tokens_run(root / "cut") / "tables" / "tokens.csv", 3)
    write_status(root / "failed", "failed", "mutatis train", "out of memory")
    steering_run(root / "steering", paired=0.09)
    agreement_run(root / "agreement")
    ranked = {"rankings": {"Best word": {"table": "words", "name": "{word}", "quantity": "Gain"}}}
    novel = Result({"answer": 42.0}, figures={"new": picture()}, labels={"job": "novel"})
    write_run(root / "kinds", Result(figures=every_kind_of_chart(), labels={"job": "drawn"}))
    novel.headline, novel.tables["words"] = ranked, pd.DataFrame({"word": ["007"], "value": [2]})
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
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_default_timeout(60_000)  # for a busy machine
    complaints = []
    page.on("console", lambda m: m.type in ("error", "warning") and complaints.append(m.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda r: r.url.startswith(OWN) or complaints.append(r.url))
    page.goto(report.as_uri() + FEW)
    return page, complaints


@pytest.fixture
def page(watched, report, request):
    """Whatever a test does in it, the page may log no error and ask for no other file."""
    page, complaints = watched
    page.goto(report.as_uri() + getattr(request, "param", "#"))
    page.evaluate("new Promise(done => setTimeout(done))")  # after the event of the new address
    yield page
    assert complaints == []


def traces(page, selector):
    script = "charts => charts.flatMap(c => c.data.map(({name, x, y}) => ({name, x, y})))"
    return page.eval_on_selector_all(f"{selector} .chart", script)


def plotted(page, name):
    return [x for trace in traces(page, "#probes") if trace["name"] == name for x in trace["x"]]


def choose(page, label, value):
    page.get_by_label(label, exact=True).select_option(value)


def cells(rows):
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def figure(page, section, title):
    return page.locator(f"#{section} figure").filter(has=page.locator("h3", has_text=title)).first


def strongest_cell(page):
    return page.locator("#mediation .chart").first.evaluate("chart => chart.data[0].z[1][2]")


@pytest.mark.parametrize("page", [FEW], indirect=True)
def test_a_link_opens_its_view_and_after_back_the_controls_and_the_content_agree(page):
    feature, rows = (
        page.get_by_label("Feature", exact=True),
        page.locator("#accuracies [data-runs]:visible"),
    )
    page.get_by_role("radio", name="delta · winogender").check()
    page.goto("about:blank")
    page.go_back()
    assert page.get_by_role("radio", name="delta · winogender").is_checked()
    assert (strongest_cell(page), feature.input_value(), rows.count()) == (0.4, "number", 1)

    page.evaluate("new Promise(done => (onhashchange = done, history.back()))")
    assert page.get_by_role("radio", name="gamma · winobias").is_checked()
    assert (strongest_cell(page), feature.input_value(), rows.count()) == (0.1234, "number", 1)


def test_it_opens_on_figure_8_and_the_filters_reach_every_section(page):
    causal, rows = (
        "Causal probe, augmented test set",
        page.locator("#accuracies [data-runs]:visible"),
    )
    assert page.locator("#probes .chart").first.bounding_box()["y"] < 400
    assert "0.900 (majority class 0.840), but 0.600" in page.inner_text("#headline")
    assert len(plotted(page, causal)) == rows.count() == 5
    assert set(plotted(page, "Majority class, original")) == {None, 0.84}
    assert MARKUP in page.locator("#probes .chart").last.text_content()
    assert page.locator(".chart a, #accuracies a").count() == 0

    choose(page, "Model", "beta")
    choose(page, "Position", "cls")
    assert plotted(page, causal) == [pytest.approx(0.755)]
    assert "0.755" in rows.inner_text()
    assert "gender from beta’s sentence vector" in page.inner_text("#headline")
    assert page.locator("#layers .chart").count() == 1
    assert [each["x"] for each in traces(page, "#models") if each["name"]] == [
        [0, 0.2, 0.4, 0.6, 0.8, 1]
    ] * 2
    assert "No run here matches" in page.inner_text("#pairs")
    assert "No run here matches" in page.inner_text("#mediation")


def test_causal_minus_correlational_is_shown_with_its_paired_interval(page, report):
    twins = (report.parent / name for name in ("correlational2", "causal2"))
    results = [replace(load_result(each), metrics={}) for each in twins]
    (row,) = compare(*results, metrics="test/augmented/accuracy").itertuples()
    shown = f"+0.125{row.low:+.3f} to {row.high:+.3f}"
    assert set(page.locator("#accuracies .difference").all_text_contents()) == {shown, "–"}
    assert [each["x"] for each in traces(page, "#differences")] == [[0.125]]


def test_the_view_lives_in_the_url_and_one_control_clears_it(page):
    search, sentences = page.get_by_label("Search the sentences"), page.locator("#pairs td.prose")
    choose(page, "Mistakes", "Mistakes of either probe")
    search.fill("médica")
    choose(page, "Model", "beta")
    link = page.url
    page.click("#clear")
    assert (search.input_value(), sentences.count(), page.url.partition("#")[2]) == ("", 8, "")
    assert page.locator("#filters .active").count() == 0

    page.goto(link)  # the test of Back loads the page afresh from such a link
    playwright.expect(search).to_have_value("médica")
    assert page.get_by_label("Model", exact=True).input_value() == "beta"
    assert page.get_by_label("Mistakes").input_value() == "either"
    assert sentences.count() == 2


def test_a_filter_applies_or_the_section_says_why_not(page):
    problems = page.locator("#problems [data-runs]:visible td:first-child")
    choose(page, "Model", "delta")
    assert problems.all_text_contents() == ["failed"]
    assert "no model was recorded" in page.inner_text("#problems .notes")
    assert page.inner_text("#mediation .notes") == ""
    assert strongest_cell(page) == 0.4
    choose(page, "Corpus", "AnCora")
    assert "The corpus filter does not apply to these runs" in page.inner_text("#mediation .notes")


def test_every_direction_is_ranked_and_a_tie_is_called_one(page):
    ranked = cells(page.locator("#use .ranking tbody tr"))
    best = proportion(np.arange(200) < 18, np.arange(200), among=7)
    assert ranked[1] == ["1=", "DAS", "0.0900", f"{best.low:.4f} to {best.high:.4f}"]
    assert [row[0] for row in ranked[:3]] == ["1=", "1=", "3"]
    names = "paired DAS first causal correlational naive random"
    assert [row[1].split()[0] for row in ranked] == names.split()
    assert "flipped, of 14" in page.inner_text("#use .ranking thead")
    assert cells(page.locator("#use .overview tbody tr"))[0][1:] == [
        "Tied: paired estimate, DAS0.0900",
        "14",
    ]
    layout = page.locator("#use .chart").first.evaluate("chart => chart.layout")
    assert layout["yaxis"]["ticktext"] == list(NAMES.values())  # its intervals allow for no ranking


def test_the_top_heads_and_the_best_layer_are_in_tables_that_a_keyboard_reaches(page):
    heads, layers = (
        cells(each.locator("tbody tr")) for each in page.locator("#mediation .ranking").all()
    )
    assert heads[:2] == [
        ["1", "1.2", "+0.123", "+0.113 to +0.133"],
        ["2", "0.3", "−0.099", "−0.109 to −0.089"],
    ]
    assert [row[1] for row in layers] == ["2", "1", "0"]
    assert cells(page.locator("#mediation .overview tbody tr"))[0][1:3] == ["1.2+0.123", "2+0.247"]

    page.get_by_role("radio", name="gamma · winobias").focus()
    page.keyboard.press("ArrowDown")
    playwright.expect(page.get_by_role("radio", name="delta · winogender")).to_be_focused()
    assert strongest_cell(page) == 0.4
    curves = figure(page, "layers", "alpha")
    curves.get_by_text("Values", exact=True).press("Enter")
    playwright.expect(curves.locator("table.values")).to_be_visible()
    last = cells(curves.locator("table.values tbody tr"))[-1]
    assert last == ["Causal probe, augmented test set, layer 3", "0.735", "0.715 to 0.745"]


def test_a_chart_has_its_own_commands_to_copy(page, report):
    def copied(chart):
        chart.locator(".commands summary").click()
        chart.get_by_text("Copy", exact=True).click()
        playwright.expect(chart.locator(".copy")).to_have_text("Copied")
        return list(map(shlex.split, page.evaluate("navigator.clipboard.readText()").splitlines()))

    page.get_by_role("radio", name="delta · winogender").check()
    commands = copied(figure(page, "layers", "beta")) + copied(figure(page, "mediation", "head"))
    folders = [
        str(report.parent / name) for name in ("correlational3", "causal3", "more heads; $x")
    ]
    assert [each[:4] for each in commands] == [["mutatis", "rerun", f, "--out"] for f in folders]
    assert len({each[4] for each in commands if each[4].startswith("reruns/")}) == 3


def test_the_pairs_are_searched_by_whole_words_and_their_text_stays_text(page):
    search, sentences = page.get_by_label("Search the sentences"), page.locator("#pairs td.prose")
    assert sentences.first.text_content() == f"{SCRIPT}El niño ríe."
    assert sentences.nth(1).locator(".changed").all_text_contents() == ["La", "niña"]
    assert page.evaluate("window.ran") is None
    for query, found in {
        "año": ["Año", "Año"],
        "MEDICA": ["médica"],
        "médic": [],
        "médic*": ["médico", "médica"],
        "(": [],
    }.items():
        search.fill(query)
        assert page.locator("#pairs mark").all_text_contents() == found
        assert sentences.count() == 2 * bool(found)
    search.fill("")
    choose(page, "Mistakes", "Correlational wrong, causal right")
    assert page.locator("#pairs .verdict").all_text_contents() == ["✓", "✓", "✗ Masc", "✓"]
    choose(page, "Mistakes", "Mistakes of the causal probe")
    assert sentences.first.text_content().startswith("En español")


def test_pointing_at_the_last_layer_or_at_a_head_shows_its_value(page):
    curves = figure(page, "mediation", "each layer")
    curves.locator(".point").last.hover(force=True)
    playwright.expect(curves.locator(".hovertext")).to_contain_text("layer 2+0.247 (+0.237 to")
    heat = figure(page, "mediation", "each head")
    box = heat.locator(".nsewdrag").bounding_box()
    heat.locator(".nsewdrag").hover(position={"x": box["width"] * 0.6, "y": box["height"] / 2})
    playwright.expect(heat.locator(".hovertext")).to_have_text(
        "Layer 1, head 2+0.123 (+0.113 to +0.133)"
    )


def test_a_table_cut_at_the_end_of_a_line_is_a_problem(page):
    listed = cells(page.locator("#problems [data-runs]"))
    assert ["cut", "damaged", "tables/tokens.csv was cut short", ""] in listed
    assert page.locator("#mediation .analysis").last.locator(".ranking").count() == 0


def test_a_chart_is_saved_with_its_title_legend_and_axes(page):
    chart = figure(page, "models", "Causal probes")
    with page.expect_download() as saved:
        chart.get_by_label("Save as SVG").click()
    name = "causal-probes-across-models-gender-ancora-sentence-vector-logistic"
    assert saved.value.suggested_filename == f"{name}.svg"
    text = " ".join(ElementTree.parse(saved.value.path()).getroot().itertext())
    for part in (
        "Causal probes across",
        "alpha · logistic",
        "beta ·",
        "Relative depth",
        "Accuracy",
    ):
        assert part in text

    page.evaluate("window.print = () => { window.printed = document.title }")
    chart.get_by_label("Save as PDF").click()
    playwright.expect(page).to_have_title(name)
    assert page.evaluate("window.printed") == name
    pdf = page.pdf(prefer_css_page_size=True)
    (width,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", pdf)
    assert float(width) == pytest.approx(680 * 0.75, abs=1)
    assert b"/Font" in pdf
    assert b"/Subtype /Image" not in pdf
    playwright.expect(page).to_have_title("mutatis report")


def test_other_analyses_get_their_charts_rankings_figures_and_metrics(page):
    residual = page.locator("#use .chart").last.evaluate("chart => chart.data")
    assert [(each["name"], each["y"]) for each in residual if "name" in each] == [
        ("Patched at the noun", [1, 2, 3]),
        ("Patched at the target", [2, 3, 4]),
        ("Total effect", [4.5] * 3),
    ]
    assert cells(page.locator("#other .ranking tbody tr")) == [["1", "007", "+2.000", ""]]
    assert page.locator("#other img").evaluate("image => image.naturalWidth") > 0
    page.locator("#other details.metrics summary").last.click()
    assert "42.000" in page.locator("#other table.metrics").inner_text()
    page.get_by_label("Search names").fill("winobias")
    page.click("#runs .run summary")
    assert "undefined" in page.locator("#runs table").inner_text()
    assert "mutatis heads output_dir=heads" in page.inner_text("#runs")


@pytest.mark.parametrize("page", [FEW], indirect=True)
def test_the_page_draws_every_kind_of_chart(page):
    def texts(title, selector):
        return figure(page, "other", title).locator(selector).all_text_contents()

    assert texts("The circuit", ".annotation-text") == ["embedding", "0.1", "logits"]
    assert "To MLP or logits, negative" in texts("The circuit", ".legend span")
    assert texts("Cosines", ".annotation-text") == ["0.9000.80 to 1.00"]
    assert {"-1", "0", "1"} <= set(texts("The screen", ".xtick"))
    assert "Total effect" in texts("Total, direct", ".ytick")


@pytest.mark.parametrize("page", [FEW], indirect=True)
def test_a_phone_shows_a_row_s_name_with_all_its_figures(page):
    """It comes last, since it leaves the page narrow."""
    page.set_viewport_size({"width": 390, "height": 700})
    page.wait_for_function("() => document.querySelector('.chart').layout.width < 390")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#probes .nsewdrag").first.bounding_box()["width"] > 150
    boxes = "rows => rows.map(row => row.getBoundingClientRect().toJSON())"
    shown = page.locator("tbody td:visible").evaluate_all(boxes)
    assert len(shown) > 60
    assert all(box["left"] >= 0 and box["right"] <= 390 for box in shown)
    assert max(box["height"] for box in page.locator("tbody tr:visible").evaluate_all(boxes)) < 350
