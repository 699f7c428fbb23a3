"""Where in the residual stream agreement travels."""

import pandas as pd
from matplotlib.figure import Figure

from mutatis.figures.style import COLOUR_OF, canvas, draw_curve, styled


@styled
def residual_traces(
    curves: pd.DataFrame, totals: pd.DataFrame, metric: str
) -> tuple[Figure, pd.DataFrame]:
    """A panel for each `subset`, with a curve for each `position` under the total effect."""
    subsets = curves.groupby("subset", sort=False)
    figure, grid = canvas(
        max(6.5, 2.4 + 2.2 * len(subsets)), 3.2, ncols=len(subsets), sharey=True, squeeze=False
    )
    total = totals[totals["quantity"] == "te"].set_index("subset")["value"]
    for axes, (name, rows) in zip(grid[0], subsets, strict=True):
        for series, (position, curve) in enumerate(rows.groupby("position", sort=False)):
            label, colour = f"Patched at the {position}", COLOUR_OF.get(str(position))
            draw_curve(axes, curve["layer"], curve, label, series, colour)
        axes.axhline(total[name], color=COLOUR_OF["te"], linestyle="--", lw=1, label="Total effect")
        title = str(name).removeprefix("relation/").replace("/", " ").capitalize()
        axes.set_title(f"{title} (n = {rows['n'].iloc[0]:,})")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.grid(axis="y")
    grid[0, 0].set_ylabel(f"Indirect effect ({metric.replace('_', ' ')})")
    figure.supxlabel("Layer of the residual stream (0 is the embedding)", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.suptitle("Indirect effect of the residual stream", size=10)
    return figure, curves
