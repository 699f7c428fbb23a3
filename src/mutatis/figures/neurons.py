"""Figures of neuron effects."""

import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Series,
    line,
    lines_of_map,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import BLUE, ORANGE

_LAYER = "Layer (0 is the word embedding)"


@charted
def top_neurons(layers: pd.DataFrame, fraction: float, estimated: bool) -> Described:
    titles = {
        "mean": f"Top {100 * fraction:g}% of a layer, each alone{_note(estimated)}",
        "joint": "The same neurons together (exact)",
    }
    charts = []
    for name, title in titles.items():
        series = [Series("", points(layers["layer"], layers, name), BLUE, "o")]
        charts.append(Chart("curves", title, "", "Mean indirect effect", _LAYER, series))
    return charts, layers


@charted
def neuron_map(neurons: pd.DataFrame, estimated: bool) -> Described:
    shown = neurons[["layer", "neuron", "nie"]]
    scale = shown["nie"].abs().groupby(shown["layer"]).transform("quantile", 0.99)
    relative = (shown["nie"] / scale.where(scale > 0, 1)).round(3)
    lines = lines_of_map(shown.assign(value=relative), "neuron")
    chart = Chart(
        "map",
        f"Indirect effect of each neuron{_note(estimated)}",
        "",
        "Relative to the layer's 99th percentile",
        "Neuron",
        lines,
        columns=[str(neuron) for neuron in range(len(lines[0].points))],
        across=_LAYER,
        limits=(-1, 1),
    )
    return [chart], shown


@charted
def stripes(counts: pd.DataFrame) -> Described:
    series = [
        Series("Observed", line(counts["layer"], counts["stripes"]), BLUE, "o"),
        Series("Indices shuffled", points(counts["layer"], counts, "shuffled"), ORANGE, "s"),
    ]
    detail = "in the top 10% of a layer and of the next"
    return [Chart("curves", "Stripes", "", "Neuron indices", _LAYER, series, detail=detail)], counts


def _note(estimated: bool) -> str:
    return " (screened)" if estimated else ""
