"""The features of a dictionary that carry most of an effect."""

import pandas as pd

from mutatis.figures.charts import Chart, Row, Series, points
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import COLOUR_OF


@charted
def strongest_features(rows: pd.DataFrame) -> Described:
    """Rows of `feature`, `exact`, `value`, `low` and `high`."""
    names = [Row(f"{x.feature}{'' if x.exact else ' (estimated)'}") for x in rows.itertuples()]
    series = [Series("Mean indirect effect", points(range(len(rows)), rows), COLOUR_OF["nie"], "o")]
    chart = Chart(
        "dots",
        "The strongest features",
        "",
        "Mean indirect effect",
        "Feature",
        series,
        detail="the intervals hold for all features at once",
        rows=names,
    )
    return [chart], rows
