"""Treatment effects on representations: Figures 4, 5 and 7 of Amini et al."""

import numpy as np
import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Label,
    Point,
    Row,
    Series,
    histogram,
    level,
    line,
    one_line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    BLUE,
    COLOUR_OF,
    ORANGE,
)


@charted
def cosine_matrix(rows: pd.DataFrame, title: str) -> Described:
    """`rows` has `first`, `second`, and the fields of `Corrected`, for every two estimates."""
    names = list(dict.fromkeys([*rows["first"], *rows["second"]]))
    lines, labels = [], []
    for y, name in enumerate(reversed(names[1:])):
        own = rows[rows["second"] == name]
        cells = points(map(names.index, own["first"]), own)
        lines.append(Series(name, cells))
        labels += [Label(cell.at, y, _cosine_text(cell)) for cell in cells]
    chart = Chart(
        "map",
        "Cosines between estimates",
        one_line(title),
        "Cosine, with 95% interval",
        "Estimate",
        lines,
        columns=names[:-1],
        across="Estimate",
        labels=labels,
        limits=(0, 1),
    )
    return [chart], rows


def _cosine_text(cell: Point) -> str:
    if not np.isfinite(cell.value):
        return "noise"
    bounds = f"\n{cell.low:.2f} to {cell.high:.2f}" if np.isfinite(cell.low) else ""
    return f"{cell.value:.3f}{bounds}"


@charted
def alignment_histogram(rows: pd.DataFrame, title: str) -> Described:
    """`rows` has each pair's `cosine_paired` and `cosine_random`."""
    edges = np.linspace(-1, 1, 81)
    series = [
        histogram("The paired estimate", rows["cosine_paired"], edges, COLOUR_OF["paired"]),
        histogram("A random direction", rows["cosine_random"], edges, COLOUR_OF["random"]),
    ]
    along = "Cosine with a pair's own effect"
    return [
        Chart("curves", "Each pair's own effect", one_line(title), "Pairs", along, series)
    ], rows


@charted
def variance_explained(rows: pd.DataFrame, title: str) -> Described:
    """`rows` has `component`, `variance` and `random`."""
    series = [
        Series("In this sample", line(rows["component"], rows["variance"]), BLUE, "o"),
        level("A random direction", rows["random"].iloc[0], rows["component"]),
    ]
    axes = "Share of variance", "Principal component"
    return [Chart("curves", "Variance explained", one_line(title), *axes, series)], rows


@charted
def pair_projections(rows: pd.DataFrame, values: tuple[str, str], title: str) -> Described:
    """`rows` has `words`, and a column of projections for each of the feature's `values`."""
    series = [
        Series(value, line(range(len(rows)), rows[value]), colour, marker)
        for value, colour, marker in zip(values, (BLUE, ORANGE), "os", strict=True)
    ]
    quantity, names = "Projection on the first principal component", [*map(Row, rows["words"])]
    return [
        Chart("dots", "Some pairs", one_line(title), quantity, "Pair", series, rows=names)
    ], rows
