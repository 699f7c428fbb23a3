"""Estimates from gradients, against the exact effects of the same units."""

import numpy as np
import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Series,
    line,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    BLUE,
    GREY,
)


@charted
def screen(table: pd.DataFrame, units: str) -> Described:
    series = []
    for column, name, colour in (("top", f"Top {units}", BLUE), ("audit", "Random ones", GREY)):
        rows = table[table[column]]
        series.append(Series(name, line(rows["exact"], rows["estimated"]), colour, "o", ""))
    span = 1.5 * table[["exact", "estimated"]].abs().max().max() or 1
    series.append(Series("Equal", line([-span, span], [-span, span]), dash="--"))
    linear = float(10 ** (np.floor(np.log10(span)) - 2))  # a few dwarf the rest
    chart = Chart(
        "curves",
        "The screen",
        "",
        "Estimate from the gradient",
        "Exact effect of each alone",
        series,
        detail="on the examples measured exactly",
        log_x=linear,
        log_y=linear,
    )
    return [chart], table
