"""The heat map of effects by layer and token."""

import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Label,
    around,
    lines_of_map,
)
from mutatis.figures.drawing import Described, charted


@charted
def token_effects(cells: pd.DataFrame, title: str, axis: str) -> Described:
    """Rows of `layer`, `position`, `token`, `value`, `low` and `high`."""
    lines = lines_of_map(cells, "position")
    tokens = cells.drop_duplicates("position").sort_values("position")["token"]
    dots = [
        Label(cell.at, y, "•")
        for y, series in enumerate(lines)
        for cell in series.points
        if cell.low > 0 or cell.high < 0
    ]
    chart = Chart(
        "map",
        f"Indirect effect by layer and {'region' if axis == 'Region' else 'token'}",
        title,
        "Mean indirect effect",
        axis,
        lines,
        detail="a dot: its interval leaves out 0",
        columns=[str(token) for token in tokens],
        across="Layer",
        labels=dots,
        limits=around(0, lines),
    )
    return [chart], cells
