"""The heat map of effects by layer and token."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mutatis.figures.style import DIVERGING, canvas, styled

_MOST_LABELS = 60


@styled
def token_effects(cells: pd.DataFrame, title: str, axis: str) -> tuple[Figure, pd.DataFrame]:
    """Rows of `layer`, `position`, `token`, `value`, `low` and `high`."""
    values, low, high = (
        cells.pivot(index="layer", columns="position", values=name).to_numpy(float)
        for name in ("value", "low", "high")
    )
    labels = cells.drop_duplicates("position").sort_values("position")["token"].tolist()
    figure, axes = canvas(min(16, max(4.8, 2 + 0.36 * len(labels))), 4.2)
    span = np.abs(np.nan_to_num(values)).max() or 1
    image = axes.imshow(values, DIVERGING, vmin=-span, vmax=span, origin="lower", aspect="auto")
    figure.colorbar(image, label="Mean indirect effect")
    layer, position = np.nonzero((low > 0) | (high < 0))
    axes.scatter(position, layer, s=3, color="black", linewidths=0)
    shown = range(0, len(labels), -(-len(labels) // _MOST_LABELS))
    axes.set_xticks(shown, [labels[k] for k in shown], rotation=45, ha="right")
    axes.yaxis.set_major_locator(MaxNLocator(16, integer=True))
    axes.set(xlabel=f"{axis}. A dot: the 95% interval leaves out 0", ylabel="Layer", title=title)
    return figure, cells
