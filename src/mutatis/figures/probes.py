"""A probe's accuracy."""

import pandas as pd
from matplotlib.figure import Figure

from mutatis.figures.style import COLOUR_OF, GREY, canvas, error_bars, styled


@styled
def accuracy(rows: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    """`rows` has `test_set`, `value`, `low`, `high` and `majority`."""
    figure, axes = canvas(height=2.2)
    for place, colour in enumerate(rows["test_set"].map(COLOUR_OF)):
        row = rows.iloc[[place]]
        axes.errorbar(row["value"], [place], xerr=error_bars(row), fmt="o", color=colour, capsize=3)
        axes.annotate(
            f"{row['value'].item():.3f}",
            (row["value"].item(), place),
            (0, 6),
            textcoords="offset points",
            ha="center",
        )
    axes.plot(rows["majority"], range(len(rows)), "|", color=GREY, ms=14, label="majority class")
    axes.set_yticks(range(len(rows)), rows["test_set"])
    axes.set(xlim=(min(0.45, rows["low"].min() - 0.05), 1.03), ylim=(len(rows) - 0.5, -0.8))
    axes.set(xlabel="Accuracy, with 95% interval", ylabel="Test set", title=title)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
    return figure, rows
