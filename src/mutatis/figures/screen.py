"""Estimates from gradients, against the exact effects of the same units."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mutatis.figures.style import BLUE, GREY, canvas, styled


@styled
def screen(table: pd.DataFrame, units: str) -> tuple[Figure, pd.DataFrame]:
    figure, axes = canvas(4.4, 4)
    for column, label, colour in (("top", f"Top {units}", BLUE), ("audit", "Random ones", GREY)):
        rows = table[table[column]]
        axes.scatter(rows["exact"], rows["estimated"], s=10, color=colour, lw=0, label=label)
    span = 1.5 * table[["exact", "estimated"]].abs().max().max() or 1
    axes.plot([-span, span], [-span, span], color=GREY, linestyle="--", linewidth=0.8)
    for scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
        scale("symlog", linthresh=10 ** (np.floor(np.log10(span)) - 2))  # a few dwarf the rest
        axis.set_major_formatter("{x:g}")
    axes.set(xlabel="Exact effect of each alone", ylabel="Estimate from the gradient")
    axes.set_title("The screen, on the examples measured exactly")
    axes.legend()
    return figure, table
