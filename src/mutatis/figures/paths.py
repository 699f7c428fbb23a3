"""The heat map of path-specific effects."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mutatis.figures.style import DIVERGING, canvas, styled

_MOST_LABELLED = 16  # heads in a layer


@styled
def path_map(heads: pd.DataFrame, receivers: str, metric: str) -> tuple[Figure, pd.DataFrame]:
    """`heads` are those that come before a receiver."""
    values = heads.pivot(index="layer", columns="head", values="nie").to_numpy(float)
    figure, axes = canvas(5.2, 4.4)
    span = np.abs(values).max() or 1
    image = axes.imshow(values, DIVERGING, vmin=-span, vmax=span, origin="lower", aspect="auto")
    figure.colorbar(image, label=f"Mean effect along the path ({metric.replace('_', ' ')})")
    large = heads[heads["nie"].abs() >= span / 20]
    for each in large.itertuples() if values.shape[1] <= _MOST_LABELLED else ():
        colour = "white" if abs(each.nie) > 0.6 * span else "black"
        text = f"{each.nie:.2g}".replace("0.", ".", abs(each.nie) < 1).replace("-", "−")
        axes.text(each.head, each.layer, text, ha="center", va="center", size=6, color=colour)
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(16, integer=True))
    axes.set(xlabel="Sending head", ylabel="Layer")
    axes.set_title(textwrap.fill(f"From each head to {receivers}", 60, max_lines=3))
    return figure, heads
