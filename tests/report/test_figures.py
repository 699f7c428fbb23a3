"""The files of `--figures`, and the charts behind them."""

import io
from copy import copy

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from mutatis.cli.main import main
from mutatis.figures.drawing import drawn
from mutatis.figures.outlines import redrawn
from mutatis.figures.plot import Plot, images
from mutatis.figures.steering import directions
from mutatis.report.contents import Contents
from mutatis.report.runs import find_runs
from mutatis.results.folder import load_result
from mutatis.results.record import Result
from mutatis.results.tables import read_csv
from tests.report.synthetic import heads_run, picture, probe_run, steering_run, tokens_run

pytestmark = pytest.mark.drawn


def contents_of(folder):
    return Contents(find_runs([folder]))


def test_every_chart_and_figure_is_written_as_svg_and_pdf(tmp_path):
    probe_run(tmp_path / "probe", augmented=0.812, model="$a_$/../b")
    tokens_run(tmp_path / "tokens")
    paper = tmp_path / "paper"
    main(["report", str(tmp_path), "--out", str(tmp_path / "r.html"), "--figures", str(paper)])
    heat = "tokens-indirect-effect-by-layer-and-token-gamma-ioi"
    panel = "correlational-against-causal-probes-gender-ancora"
    names = ["figure8", panel, heat, "train-accuracy-causal-logreg-a-b-gender-focus-ancora"]
    files = {f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf", "csv")}
    assert {path.name for path in paper.iterdir()} == files | {"figure8.png"}
    for name in names:
        pdf = (paper / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
    svg = (paper / f"{panel}.svg").read_text()
    for text in ("Correlational against", "Causal probe, augmented", "Accuracy, with", "$a_$"):
        assert text in svg
    assert read_csv(paper / "figure8.csv").set_index("test_set")["value"]["augmented"] == 0.812
    cells = read_csv(paper / f"{heat}.csv", ["at"])
    assert cells["at"].tolist() == ["007", "=x", "nan"] * 2
    assert cells["value"].tolist() == [0, -2, -4, 1, -1, -3]


def test_a_map_has_each_value_at_its_layer_and_head(tmp_path):
    (view,) = contents_of(heads_run(tmp_path / "heads")).views
    axes = drawn(view.charts[0]).axes[0]
    assert axes.collections[0].get_array()[1, 2] == 0.1234
    assert axes.collections[0].get_clim() == (-0.1234, 0.1234)
    assert (axes.get_yticks()[1], axes.get_yticklabels()[1].get_text()) == (1.5, "1")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Head", "Layer")


def test_charts_whose_titles_differ_only_in_what_a_name_drops_get_their_own_names(tmp_path):
    for model in ("模型", "模范", "A", "a"):
        heads_run(tmp_path / f"{model}{ord(model[-1])}", model=model)
    names = contents_of(tmp_path).names
    assert len(set(names.values())) == len(names) == 4 * 3 + 1


def test_models_meet_by_relative_depth_and_keep_their_colours(tmp_path):
    for model, depth in (("beta", 4), ("gamma", 2)):
        probe_run(tmp_path / model, model=model, layer="all", depth=depth)
    for model, layers in (("alpha", 2), ("gamma", 5)):
        heads_run(tmp_path / f"{model}-heads", model=model, shape=(layers, 4))
    heads_run(tmp_path / "other-scale", model="beta", metric="log_odds")
    for layer in (0, 1):  # these do not tell how deep their model is
        probe_run(tmp_path / str(layer), model="delta", layer=layer)
    probes, heads = contents_of(tmp_path).charts["models"]
    beta, gamma = drawn(probes).axes[0].lines
    assert beta.get_xdata().tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert gamma.get_xydata() == pytest.approx(np.array([[0, 0.78], [0.5, 0.79], [1, 0.8]]))
    assert [each.name for each in heads.series] == ["alpha", "gamma"]
    assert heads.series[1].colour == gamma.get_color()
    assert len({heads.series[0].colour, beta.get_color(), gamma.get_color()}) == 3


def test_the_causal_probe_has_one_colour_and_a_run_ranks_its_directions(tmp_path):
    probe_run(tmp_path / "probe")
    means = read_csv(steering_run(tmp_path / "steering") / "tables" / "means.csv")
    contents = contents_of(tmp_path)
    flips, _, reads, _ = contents.views[0].charts
    (row,) = (each for each in flips.rows if each.label == "causal probe")
    assert row.colour == reads.series[0].colour == contents.charts["probes"][0].series[0].colour
    labels = [each.get_text() for each in directions(means, "").axes[0].get_yticklabels()]
    assert labels[:3] == ["full patch", "LEACE erasure", "DAS"]


def test_a_stored_figure_keeps_head_5_10_apart_from_head_5_1(tmp_path):
    figure = copy(picture())
    figure.data = pd.DataFrame({"head": ["5.10", "5.1"]})
    loaded = load_result(Result(figures={"heads": figure}).save(tmp_path))
    assert loaded.figures["heads"].data["head"].tolist() == ["5.10", "5.1"]


def pixels(figure):
    return imread(io.BytesIO(images(figure, ["png"])["png"]))


def test_a_stored_figure_is_redrawn_as_it_was():
    figure = Figure(figsize=(2, 1.5))
    axes = figure.add_axes((0.1, 0.1, 0.8, 0.8), xticks=[], yticks=[])
    axes.imshow([[0, 1], [2, 5]], origin="lower", aspect="auto", interpolation="nearest")
    axes.plot([0, 3], [0, 1], "r--o", linewidth=6, markersize=16, alpha=0.6, scalex=False)
    axes.text(0, 0.5, "Rg", rotation=30, size=30, color="white")
    stored = images(figure)
    again = pixels(redrawn(stored["svg"]))
    assert (np.abs(again - pixels(figure)).max(2) > 0.2).mean() < 0.02
    assert (np.abs(again[::-1] - pixels(figure)).max(2) > 0.2).mean() > 0.3

    axes.bar(0, 1, hatch="//")  # which is not redrawn, so the PDF takes the PNG
    hatched = images(figure)
    assert redrawn(hatched["svg"]) is None
    pdf = images(Plot.from_images(hatched["png"], hatched["svg"], None), ["pdf"])["pdf"]
    assert b"/Subtype /Image" in pdf
