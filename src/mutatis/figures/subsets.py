"""The effect of a subset against its size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from mutatis.figures.style import canvas, draw_curve, styled
from mutatis.figures.totals import subset_title

_METHODS = {"top_k": "Top-k", "greedy": "Greedy"}
_SPLITS = {"selection": "selection split", "held_out": "held out"}


@styled
def subset_curves(
    curves: pd.DataFrame, reached: pd.DataFrame, units: str
) -> tuple[Figure, pd.DataFrame]:
    splits, subsets = (list(curves[column].unique()) for column in ("split", "subset"))
    figure, grid = canvas(
        4.3 * len(subsets), 3 * len(splits), nrows=len(splits), ncols=len(subsets), squeeze=False
    )
    reach = reached.set_index(["split", "subset", "method"])["reach"]
    for axes in grid.flat:
        axes.set_visible(False)
    for (split, subset), panel in curves.groupby(["split", "subset"], sort=False):
        axes = grid[splits.index(split), subsets.index(subset)]
        for series, (method, rows) in enumerate(panel.groupby("method", sort=False)):
            size = reach[split, subset, method]
            outcome = "falls short" if np.isnan(size) else f"reaches it at {size:,.0f}"
            draw_curve(axes, rows["size"], rows, f"{_METHODS[method]}: {outcome}", series)
        axes.axhline(panel["whole"].iloc[0], color="black", ls="--", lw=1, label=f"All {units}")
        axes.set(visible=True, xscale="log", xlabel=f"Number of {units}", ylabel="Indirect effect")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if units == "heads" else (1, 3)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_title(f"{subset_title(subset)}, {_SPLITS[split]}")
        axes.legend(loc="best")
    figure.suptitle(f"How few {units} carry as much as all", size=10)
    return figure, curves
