"""Figures that the mediation analyses share."""

import numpy as np
import pandas as pd

from mutatis.effects.intervals import Interval
from mutatis.figures.charts import (
    Chart,
    Row,
    Series,
    line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    BLUE,
    COLOUR_OF,
    GREY,
    SKY,
)

_QUANTITIES = {
    "te": Row("Total effect", colour=COLOUR_OF["te"]),
    "nde_plus_nie": Row("Direct + indirect", colour=GREY),
    "nde_all": Row("Direct, all together", colour=COLOUR_OF["nde"]),
    "nie_all": Row("Indirect, all together", colour=COLOUR_OF["nie"]),
    "nie_sum": Row("Indirect, sum of singles", colour=SKY),
    "nie_error": Row("Indirect, the dictionary’s error", colour=GREY),
    "nie_site": Row("Indirect, features and error", colour=COLOUR_OF["nie"]),
}


def subset_title(name: object) -> str:
    return {"all": "All examples", "filtered": "Filtered by total effect"}.get(str(name), str(name))


@charted
def totals_bars(totals: pd.DataFrame) -> Described:
    """Rows of `subset`, `quantity`, `n`, `value`, `low` and `high`."""
    names = [
        _QUANTITIES[row.quantity]._replace(group=f"{subset_title(row.subset)} (n = {row.n:,})")
        for row in totals.itertuples()
    ]
    series = [Series("Mean effect", points(range(len(totals)), totals), marker="o")]
    title = "Total, direct and indirect effects"
    return [Chart("dots", title, "", "Mean effect", "Effect", series, rows=names)], totals


@charted
def statistic_scatter(
    x: np.ndarray, y: np.ndarray, correlation: Interval, x_label: str, y_label: str
) -> Described:
    series = [Series("", line(x, y), BLUE, "." if len(x) > 500 else "o", "")]
    title, detail = "Effects against the statistic", f"Pearson's r = {correlation}"
    chart = Chart("curves", title, "", y_label, x_label, series, detail=detail)
    return [chart], pd.DataFrame({"statistic": x, "log_odds_change": y})
