"""Any figure as a curve over layers."""

import pandas as pd
from matplotlib.figure import Figure

from mutatis.figures.style import COLOUR_OF, GREY, canvas, draw_curve, styled


def _colour(name: str) -> str | None:
    """That of the thing which a curve's name mentions, as "the naive estimate" does."""
    return next((COLOUR_OF[word] for word in name.split() if word in COLOUR_OF), None)


@styled
def layer_curves(
    rows: pd.DataFrame, series: str, quantity: str, title: str, baseline: str | None = None
) -> tuple[Figure, pd.DataFrame]:
    """One curve for each value of the column `series`, from `layer`, `value`, `low` and `high`.

    `baseline` names a column to draw as a dashed line, for the first series and the last.
    """
    figure, axes = canvas(width=6.2)
    for index, (name, curve) in enumerate(rows.groupby(series, sort=False)):
        draw_curve(axes, curve["layer"], curve, str(name), index, _colour(str(name)))
        if baseline and index in (0, rows[series].nunique() - 1):
            dashes, label = "--" if index else ":", f"{baseline}, {name}"
            axes.plot(curve["layer"], curve[baseline], dashes, color=GREY, label=label)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Layer (0 is the embedding)", ylabel=quantity, title=title)
    axes.grid(axis="y")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure, rows
