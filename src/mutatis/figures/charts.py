"""A chart as plain data. `drawing.py` makes a figure of it, and the report's page a live chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from mutatis.figures.style import GREY


class Point(NamedTuple):
    at: float  # a curve's x, or the index of a dot's row or a cell's column
    value: float
    low: float = float("nan")
    high: float = float("nan")


class Row(NamedTuple):
    label: str
    group: str = ""  # a heading over neighbouring rows
    colour: str = ""  # in place of the series'
    runs: Sequence[str] = ()


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    colour: str = GREY
    marker: str = ""  # matplotlib's letter. A series with none is a line of reference
    dash: Literal["-", "--", ":"] = "-"
    runs: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Chart:
    """Dots in named `rows`, curves, or a heat map with a line of `columns` for each series."""

    kind: Literal["dots", "curves", "map"]
    title: str
    subject: str  # whose numbers these are. With the title, it names the chart's files
    quantity: str
    along: str  # what a point's `at` is
    series: Sequence[Series]
    runs: Sequence[str] = ()  # by name, unless the rows or the series have their own
    detail: str = ""
    rows: Sequence[Row] = ()
    columns: Sequence[str] = ()
    across: str = ""  # what a map's series are
    scale: Literal["linear", "log"] = "linear"  # along a curve
    limits: tuple[float, float] | None = (
        None  # of the quantity; a map is white midway, or at 0 if it starts there
    )

    def table(self) -> pd.DataFrame:
        places = [" · ".join(filter(None, row[:2])) for row in self.rows] or self.columns
        return pd.DataFrame(
            [
                (series.name, places[int(at)] if places else at, *estimate)
                for series in self.series
                for at, *estimate in series.points
            ],
            columns=["series", "at", "value", "low", "high"],
        )
