"""Figures of neuron effects."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mutatis.figures.style import BLUE, DIVERGING, GREY, canvas, draw_curve, styled

_LAYER = "Layer (0 is the word embedding)"


@styled
def top_neurons(
    layers: pd.DataFrame, fraction: float, estimated: bool
) -> tuple[Figure, pd.DataFrame]:
    figure, grid = canvas(8, 3.1, ncols=2)
    titles = {
        "mean": f"Top {100 * fraction:g}% of a layer, each alone{_note(estimated)}",
        "joint": "The same neurons together (exact)",
    }
    for axes, (name, title) in zip(grid, titles.items(), strict=True):
        draw_curve(axes, layers["layer"], _curve(layers, name), name)
        axes.set(xlabel=_LAYER, ylabel="Mean indirect effect", title=title)
        axes.xaxis.set_major_locator(MaxNLocator(14, integer=True))
        axes.axhline(0, color=GREY, linewidth=0.6)
    return figure, layers


@styled
def neuron_map(neurons: pd.DataFrame, estimated: bool) -> tuple[Figure, pd.DataFrame]:
    values = neurons.pivot(index="layer", columns="neuron", values="nie").to_numpy()
    scale = np.quantile(np.abs(values), 0.99, axis=1, keepdims=True)
    figure, axes = canvas(9, 3)
    image = axes.imshow(
        values / np.where(scale > 0, scale, 1),
        DIVERGING,
        vmin=-1,
        vmax=1,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    figure.colorbar(image, label="Relative to the layer's 99th percentile", pad=0.01)
    axes.set(xlabel="Neuron", ylabel=_LAYER, title=f"Mean indirect effect{_note(estimated)}")
    axes.yaxis.set_major_locator(MaxNLocator(14, integer=True))
    return figure, neurons[["layer", "neuron", "nie"]]


@styled
def stripes(counts: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    figure, axes = canvas()
    axes.plot(counts["layer"], counts["stripes"], color=BLUE, marker="o", label="Observed")
    draw_curve(axes, counts["layer"], _curve(counts, "shuffled"), "Indices shuffled", 1)
    axes.set(xlabel=_LAYER, ylabel="Neuron indices", ylim=(0, None))
    axes.set_title("Stripes: in the top 10% of a layer and of the next")
    axes.xaxis.set_major_locator(MaxNLocator(14, integer=True))
    figure.legend(loc="outside lower center", ncols=2)
    return figure, counts


def _curve(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table.rename(columns={name: "value", f"{name}_low": "low", f"{name}_high": "high"})


def _note(estimated: bool) -> str:
    return " (screened)" if estimated else ""
