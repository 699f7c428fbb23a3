"""The one style, and the decorator that draws a figure in it."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, cast

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from mutatis.figures.plot import Plot

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY, BLACK = "#6B6B6B", "#1C2026"
# One thing has one colour, in every figure and in the report.
COLOUR_OF = {
    "causal": BLUE,
    "correlational": VERMILION,
    "paired": GREEN,
    "naive": ORANGE,
    "pc1": PURPLE,
    "das": SKY,
    "random": GREY,
    "full": BLACK,
    "leace": "#8C510A",
    "none": "#C4C4C4",
    "te": BLACK,
    "nie": BLUE,
    "nde": ORANGE,
    "noun": GREEN,
    "target": PURPLE,
    "original": "#999933",
    "counterfactual": "#AA4499",
    "augmented": "#332288",
}
# Paul Tol's muted palette, for models and runs, so that none is taken for a probe.
MANY_COLOURS = (
    "#332288",
    "#CC6677",
    "#117733",
    "#DDAA33",
    "#44AA99",
    "#882255",
    "#88CCEE",
    "#999933",
)
MARKERS = "osD^vPX"
DIVERGING, SEQUENTIAL = "RdBu_r", "Blues"

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#E5E5E5",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": 200,
    "svg.hashsalt": "mutatis",
    "text.parse_math": False,  # a "$" in a user's text is a dollar sign
}

Arguments = ParamSpec("Arguments")


def styled(draw: Callable[Arguments, tuple[Figure, pd.DataFrame]]) -> Callable[Arguments, Plot]:
    """Turn a function that returns a figure and its data into one that returns a Plot."""

    @functools.wraps(draw)
    def draw_in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Plot:
        with matplotlib.rc_context(_STYLE):
            figure, data = draw(*args, **kwargs)
        plot = cast(Plot, figure)  # as `canvas` made it
        plot.data, plot.style = data, _STYLE
        return plot

    return draw_in_style


def canvas(width: float = 5.5, height: float = 3.2, **grid: Any) -> tuple[Figure, Any]:
    """A figure, in inches, and its axes. It needs no display and leaves no global state."""
    figure = Plot(figsize=(width, height))
    return figure, figure.subplots(**grid)


def draw_curve(
    axes: Axes, x: Any, rows: pd.DataFrame, label: str, series: int = 0, colour: str | None = None
) -> None:
    """The `value` column, or its `corrected` one, as a line in a band from `low` to `high`."""
    colour = colour or COLOURS[series % len(COLOURS)]
    is_corrected = "corrected" in rows and rows["corrected"].notna().any()
    values = rows["corrected" if is_corrected else "value"]
    axes.plot(x, values, color=colour, marker=MARKERS[series % len(MARKERS)], label=label)
    axes.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.15, linewidth=0)


def error_bars(rows: pd.DataFrame, name: str = "value") -> list[pd.Series]:
    """A column's bounds as matplotlib's distances from it."""
    low, high = ("low", "high") if name == "value" else (f"{name}_low", f"{name}_high")
    return [(rows[name] - rows[low]).clip(0), (rows[high] - rows[name]).clip(0)]
