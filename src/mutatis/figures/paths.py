"""The heat map of path-specific effects."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mutatis.figures.style import DIVERGING, canvas, styled


@styled
def path_map(heads: pd.DataFrame, receivers: str, metric: str) -> tuple[Figure, pd.DataFrame]:
    values = heads.pivot(index="layer", columns="head", values="nie").to_numpy(float)
    figure, axes = canvas(5.2, 4.4)
    span = np.abs(values).max() or 1
    image = axes.imshow(values, DIVERGING, vmin=-span, vmax=span, origin="lower", aspect="auto")
    figure.colorbar(image, label=f"Mean effect along the path ({metric})")
    clear = heads[(heads["nie_low"] > 0) | (heads["nie_high"] < 0)]
    axes.scatter(clear["head"], clear["layer"], s=3, color="black", linewidths=0)
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(16, integer=True))
    axes.set(xlabel="Sending head. A dot: the 95% interval leaves out 0", ylabel="Layer")
    axes.set_title(textwrap.fill(f"From each head to {receivers}", 60, max_lines=3))
    return figure, heads
