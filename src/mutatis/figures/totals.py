"""Figures that the mediation analyses share."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mutatis.effects.intervals import Interval
from mutatis.figures.style import COLOUR_OF, GREY, SKY, canvas, error_bars, styled

_QUANTITIES = {
    "te": ("Total effect", COLOUR_OF["te"]),
    "nde_plus_nie": ("Direct + indirect", "#B5B5B5"),
    "nde_all": ("Direct, all together", COLOUR_OF["nde"]),
    "nie_all": ("Indirect, all together", COLOUR_OF["nie"]),
    "nie_sum": ("Indirect, sum of singles", SKY),
}


def subset_title(name: str) -> str:
    return {"all": "All examples", "filtered": "Filtered by total effect"}.get(name, name)


@styled
def totals_bars(totals: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """Rows of `subset`, `quantity`, `n`, `value`, `low` and `high`."""
    subsets = totals.groupby("subset", sort=False)
    figure, grid = canvas(
        2.2 + 2.6 * len(subsets), 2.5, ncols=len(subsets), sharex=True, sharey=True, squeeze=False
    )
    for axes, (name, rows) in zip(grid[0], subsets, strict=True):
        labels, colours = zip(*(_QUANTITIES[each] for each in rows["quantity"]), strict=True)
        axes.barh(
            labels, rows["value"], 0.65, xerr=error_bars(rows), color=colours, ecolor="#909090"
        )
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(title=f"{subset_title(name)} (n = {rows['n'].iloc[0]:,})")
        axes.set_xlabel("Mean effect, with 95% interval")
    grid[0, 0].invert_yaxis()
    figure.suptitle("Total, direct and indirect effects", size=10)
    return figure, totals


@styled
def statistic_scatter(
    x: np.ndarray, y: np.ndarray, correlation: Interval, x_label: str, y_label: str
) -> tuple[Figure, pd.DataFrame]:
    figure, axes = canvas()
    many = len(x) > 500
    axes.scatter(x, y, s=6 if many else 14, alpha=0.25 if many else 0.7, lw=0, rasterized=many)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set(xlabel=x_label, ylabel=y_label, title=f"Pearson's r = {correlation}")
    return figure, pd.DataFrame({"statistic": x, "log_odds_change": y})
