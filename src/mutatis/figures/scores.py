"""Which of a pair's texts a model prefers."""

import numpy as np
import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Row,
    Series,
    histogram,
    level,
    one_line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    COLOURS,
    MARKERS,
)

_KINDS = {"": "Whole sentence", "changed_": "Changed words"}


@charted
def accuracy_by_subset(table: pd.DataFrame, title: str) -> Described:
    sizes = table.groupby("subset", sort=False)["n"].first()
    series = [
        Series(name, points(sizes.index.get_indexer(rows["subset"]), rows), colour, marker)
        for (kind, name), colour, marker in zip(_KINDS.items(), COLOURS, MARKERS, strict=False)
        if len(rows := table[table["quantity"] == f"{kind}accuracy"])
    ]
    series.append(level("Chance", 0.5, range(len(sizes))))
    names = [Row(f"{name} ({n:,})") for name, n in sizes.items()]
    axes = "Share of pairs", "Pairs"
    return [
        Chart("dots", "Accuracy", one_line(title), *axes, series, rows=names, limits=(0, 1))
    ], table


@charted
def log_ratios(pairs: pd.DataFrame, values: tuple[str, str], title: str) -> Described:
    shown = pairs[[f"{kind}log_ratio" for kind in _KINDS]]
    edges = np.histogram_bin_edges(shown.stack().dropna(), 40)
    series = [
        histogram(name, shown[column], edges, colour)
        for name, colour, column in zip(_KINDS.values(), COLOURS, shown, strict=False)
        if shown[column].notna().any()
    ]
    along = "log p({}) − log p({})".format(*values)
    return [Chart("curves", "Log ratios", one_line(title), "Pairs", along, series)], shown
