"""A probe's accuracy."""

import numpy as np
import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Row,
    Series,
    line,
    one_line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    COLOUR_OF,
)


@charted
def accuracy(rows: pd.DataFrame, title: str) -> Described:
    """`rows` has `test_set`, `value`, `low`, `high` and `majority`."""
    places = range(len(rows))
    series = [
        Series("Accuracy", points(places, rows), marker="o"),
        Series("Majority class", line(places, rows["majority"]), dash="--"),
    ]
    names = [
        Row(f"{row.test_set} ({row.value:.3f})", colour=COLOUR_OF[row.test_set])
        for row in rows.itertuples()
    ]
    least = float(np.nanmin([0.5, *rows["value"], *rows["low"]]))
    chart = Chart(
        "dots",
        "Accuracy",
        one_line(title),
        "Accuracy",
        "Test set",
        series,
        rows=names,
        limits=(least - 0.05, 1.02),
    )
    return [chart], rows
