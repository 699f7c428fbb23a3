"""Any figure as a curve over layers."""

from itertools import cycle

import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Series,
    line,
    one_line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    COLOUR_OF,
    COLOURS,
    LAYER,
    MARKERS,
)


@charted
def layer_curves(
    rows: pd.DataFrame, series: str, quantity: str, title: str, baseline: str | None = None
) -> Described:
    """One curve for each value of the column `series`, from `layer`, `value`, `low` and `high`.

    `baseline` names a column to draw as a dashed line, for the first series and the last.
    """
    groups = [(str(name), own) for name, own in rows.groupby(series, sort=False)]
    curves = [
        Series(name, points(own["layer"], own), _colour(name) or colour, marker)
        for (name, own), colour, marker in zip(groups, cycle(COLOURS), cycle(MARKERS))
    ]
    if baseline:
        (first, top), (last, bottom) = groups[0], groups[-1]
        curves.append(Series(f"{baseline}, {first}", line(top["layer"], top[baseline]), dash=":"))
        curves.append(
            Series(f"{baseline}, {last}", line(bottom["layer"], bottom[baseline]), dash="--")
        )
    return [Chart("curves", "By layer", one_line(title), quantity, LAYER, curves)], rows


def _colour(name: str) -> str | None:
    """That of the thing which a curve's name mentions, as "the naive estimate" does."""
    return next((COLOUR_OF[word] for word in name.split() if word in COLOUR_OF), None)
