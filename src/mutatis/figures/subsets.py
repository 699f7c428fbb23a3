"""The effect of a subset against its size."""

import numpy as np
import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Series,
    level,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    BLACK,
    BLUE,
    ORANGE,
)
from mutatis.figures.totals import subset_title

_METHODS = {"top_k": ("Top-k", BLUE, "o"), "greedy": ("Greedy", ORANGE, "s")}
_SPLITS = {"selection": "selection split", "held_out": "held out"}


@charted
def subset_curves(curves: pd.DataFrame, reached: pd.DataFrame, units: str) -> Described:
    reach, charts = reached.set_index(["split", "subset", "method"])["reach"], []
    for (split, subset), panel in curves.groupby(["split", "subset"], sort=False):
        series, details = [], [f"{subset_title(subset)}, {_SPLITS[split]}"]
        for method, rows in panel.groupby("method", sort=False):
            (name, colour, marker), size = _METHODS[method], reach[split, subset, method]
            series.append(Series(name, points(rows["size"], rows), colour, marker))
            details.append(
                f"{name} falls short" if np.isnan(size) else f"{name} reaches it at {size:,.0f}"
            )
        series.append(level(f"All {units}", panel["whole"].iloc[0], sorted(panel["size"]), BLACK))
        title, axes = (
            f"How few {units} carry as much as all",
            ("Indirect effect", f"Number of {units}"),
        )
        charts.append(
            Chart("curves", title, "", *axes, series, detail=" · ".join(details), log_x=1)
        )
    return charts, curves
