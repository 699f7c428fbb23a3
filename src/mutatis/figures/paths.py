"""The heat map of path-specific effects."""

import textwrap

import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Label,
    around,
    lines_of_map,
)
from mutatis.figures.drawing import Described, charted

_MOST_LABELLED = 16  # heads in a layer


@charted
def path_map(heads: pd.DataFrame, receivers: str, metric: str) -> Described:
    """`heads` are those that come before a receiver."""
    lines = lines_of_map(heads, "head", "nie")
    limits, count = around(0, lines), heads["head"].nunique()
    labels = [
        Label(cell.at, y, _short(cell.value))
        for y, series in enumerate(lines)
        for cell in series.points
        if count <= _MOST_LABELLED and abs(cell.value) >= limits[1] / 20
    ]
    chart = Chart(
        "map",
        "Effect along each path",
        textwrap.shorten(f"From each head to {receivers}", 180, placeholder="…"),
        f"Mean effect ({metric.replace('_', ' ')})",
        "Head",
        lines,
        columns=[str(head) for head in range(count)],
        across="Layer",
        labels=labels,
        limits=limits,
    )
    return [chart], heads


def _short(value: float) -> str:
    return f"{value:.2g}".replace("0.", ".", abs(value) < 1).replace("-", "−")
