"""Where in the residual stream agreement travels."""

import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Series,
    level,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import COLOUR_OF, LAYER, MARKERS


@charted
def residual_traces(curves: pd.DataFrame, totals: pd.DataFrame, metric: str) -> Described:
    """A panel for each `subset`, with a curve for each `position` under the total effect."""
    total, charts = totals[totals["quantity"] == "te"].set_index("subset")["value"], []
    for subset, rows in curves.groupby("subset", sort=False):
        series = [
            Series(f"Patched at the {place}", points(own["layer"], own), COLOUR_OF[place], marker)
            for (place, own), marker in zip(
                rows.groupby("position", sort=False), MARKERS, strict=False
            )
        ]
        series.append(level("Total effect", total[subset], rows["layer"], COLOUR_OF["te"]))
        name = str(subset).removeprefix("relation/").replace("/", " ").capitalize()
        chart = Chart(
            "curves",
            "Indirect effect of the residual stream",
            "",
            f"Indirect effect ({metric.replace('_', ' ')})",
            LAYER,
            series,
            detail=f"{name} (n = {rows['n'].iloc[0]:,})",
        )
        charts.append(chart)
    return charts, curves
