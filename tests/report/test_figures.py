"""The files of `--figures`, and the charts behind them."""

import io
from copy import copy

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from mutatis.cli.main import main
from mutatis.figures.drawing import drawn
from mutatis.figures.plot import images
from mutatis.figures.scores import accuracy_by_subset
from mutatis.figures.steering import directions, shifts
from mutatis.figures.tokens import token_effects
from mutatis.report.contents import Contents
from mutatis.report.runs import find_runs
from mutatis.results.folder import load_result
from mutatis.results.record import Result
from mutatis.results.tables import read_csv
from tests.report.synthetic import (
    every_kind_of_chart,
    heads_run,
    picture,
    probe_run,
    steering_run,
    tokens_run,
)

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
    axes = drawn(view.charts[:1]).axes[0]
    assert axes.collections[0].get_array()[1, 2] == 0.1234
    assert axes.collections[0].get_clim() == (-0.1234, 0.1234)
    assert (axes.get_yticks()[1], axes.get_yticklabels()[1].get_text()) == (1.5, "1")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Head", "Layer")


def test_charts_whose_titles_differ_only_in_what_a_name_drops_get_their_own_names(tmp_path):
    for model in ("模型", "模范", "A", "a"):
        heads_run(tmp_path / f"{model}{ord(model[-1])}", model=model)
    names = contents_of(tmp_path).names
    assert len(set(names.values())) == len(names) == 4 * 2 + 1


def test_models_meet_by_relative_depth_and_keep_their_colours(tmp_path):
    for model, depth in (("beta", 4), ("gamma", 2)):
        probe_run(tmp_path / model, model=model, layer="all", depth=depth)
    for model, layers in (("alpha", 2), ("gamma", 5)):
        heads_run(tmp_path / f"{model}-heads", model=model, shape=(layers, 4))
    heads_run(tmp_path / "other-scale", model="beta", metric="log_odds")
    for layer in (0, 1):  # these do not tell how deep their model is
        probe_run(tmp_path / str(layer), model="delta", layer=layer)
    probes, heads = contents_of(tmp_path).charts["models"]
    beta, gamma = drawn([probes]).axes[0].lines
    assert beta.get_xdata().tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert gamma.get_xydata() == pytest.approx(np.array([[0, 0.78], [0.5, 0.79], [1, 0.8]]))
    assert [each.name for each in heads.series] == ["alpha", "gamma"]
    assert heads.series[1].colour == gamma.get_color()
    assert len({heads.series[0].colour, beta.get_color(), gamma.get_color()}) == 3


def test_the_causal_probe_has_one_colour_and_directions_keep_their_order(tmp_path):
    probe_run(tmp_path / "probe")
    means = read_csv(steering_run(tmp_path / "steering") / "tables" / "means.csv")
    contents = contents_of(tmp_path)
    layers = pd.DataFrame({"layer": [0], "edit": "causal", "quantity": "shift", "value": 1.0})
    (curve,) = shifts(layers, "").charts[0].series
    assert curve.colour == contents.charts["probes"][0].series[0].colour
    labels = [each.get_text() for each in directions(means, "").axes[0].get_yticklabels()]
    assert labels[:3] == ["causal probe", "correlational probe", "paired estimate"]


def test_a_stored_figure_keeps_head_5_10_apart_from_head_5_1(tmp_path):
    figure = copy(picture())
    figure.data = pd.DataFrame({"head": ["5.10", "5.1"]})
    loaded = load_result(Result(figures={"heads": figure}).save(tmp_path))
    assert loaded.figures["heads"].data["head"].tolist() == ["5.10", "5.1"]


def pixels(figure):
    return imread(io.BytesIO(images(figure, ["png"])["png"]))


def test_a_loaded_figure_is_drawn_as_it_was_and_can_be_restyled(tmp_path):
    figure = load_result(heads_run(tmp_path)).figures["indirect_effects"]
    assert images(figure)["png"] == (tmp_path / "figures/indirect_effects.png").read_bytes()
    assert b"/Font" in images(figure, ["pdf"])["pdf"]
    figure.axes[1].set_xlabel("Depth")
    assert b"Depth" in images(figure)["svg"]


def test_the_released_head_maps_are_charts_too(shared):
    folders = list((shared / "released").glob("*/heads-run"))
    assert folders
    for result in map(load_result, folders):
        heads = result.tables["heads"].query("subset == 'all'")
        cells = result.figures["indirect_effects"].axes[0].collections[0].get_array()
        assert cells.ravel().tolist() == heads["nie"].tolist()


def test_no_label_is_clipped():
    long = "W" * 70
    cells = pd.DataFrame({"layer": 0, "position": range(3), "token": long, "value": 1.0})
    rows = pd.DataFrame({"subset": [long], "n": 9, "quantity": "accuracy", "value": 1.0})
    for figure in (token_effects(cells, long, long), accuracy_by_subset(rows, f"{long}\n{long}")):
        shown = pixels(figure)
        assert shown.min() < 0.1
        assert min(edge.min() for edge in (shown[0], shown[-1], shown[:, 0], shown[:, -1])) == 1


def test_a_circuit_s_edges_show_their_sign():
    figure = every_kind_of_chart()["circuit"]
    styles = {line.get_ydata()[0]: line.get_linestyle() for line in figure.axes[0].lines}
    assert styles == {0: "-", 1: "--"}
