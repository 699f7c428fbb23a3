"""A chart as plain data. `drawing.py` puts it on paper, and the report's plots.js in a page."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from mutatis.figures.style import GREY


class Point(NamedTuple):
    at: float  # a curve's x, or the index of a dot's row or a cell's column
    value: float
    low: float = math.nan
    high: float = math.nan


class Row(NamedTuple):
    label: str
    group: str = ""  # a heading over neighbouring rows
    colour: str = ""  # in place of the series'
    runs: Sequence[str] = ()


class Label(NamedTuple):
    """A text at a graph's node, or in the cell of a map's column `x` and line `y`."""

    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    colour: str = GREY
    marker: str = ""  # matplotlib's letter. A series with none is a plain line
    dash: Literal["-", "--", ":", ""] = "-"  # with none, the points are not joined
    runs: Sequence[str] = ()
    width: float = 1.0  # of a plain line


@dataclass(frozen=True, eq=False)
class Chart:
    """Dots in named `rows`; curves; a heat map with a line of `columns` for each series; or a
    graph, whose series are edges between its `labels`."""

    kind: Literal["dots", "curves", "map", "graph"]
    title: str
    subject: str  # whose numbers these are. With the title, it names the chart's files
    quantity: str
    along: str  # what a point's `at` is
    series: Sequence[Series]
    runs: Sequence[str] = ()  # by name, unless the rows or the series have their own
    detail: str = ""
    rows: Sequence[Row] = ()
    columns: Sequence[str] = ()  # a map's, or the names of a curve's places
    across: str = ""  # what a map's series are
    labels: Sequence[Label] = ()
    # Of the quantity. A map is white midway, or at 0 if it starts there.
    limits: tuple[float, float] | None = None
    # A curve's axis is logarithmic beyond this distance from 0, and with 0 it is linear.
    log_x: float = field(default=0.0, kw_only=True)
    log_y: float = field(default=0.0, kw_only=True)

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

    def to_json(self) -> dict[str, Any]:
        """Points are many, so they go without their keys."""
        return _plain(self)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Chart":
        def point(numbers: Sequence[float | None]) -> Point:
            return Point(*(math.nan if each is None else each for each in numbers))

        parts: Any = {
            "series": [
                Series(**s | {"points": [*map(point, s["points"])]}) for s in record["series"]
            ],
            "rows": [Row(**row) for row in record["rows"]],
            "labels": [Label(*label) for label in record["labels"]],
            "limits": record["limits"] and tuple(record["limits"]),
        }
        return cls(**{**record, **parts})


def points(at: Iterable[Any], rows: pd.DataFrame, name: str = "value") -> list[Point]:
    """A column with its bounds, which are named after it or are the table's `low` and `high`."""
    prefix = f"{name}_" if f"{name}_low" in rows else ""
    numbers = rows.reindex(columns=[name, f"{prefix}low", f"{prefix}high"]).to_numpy(float)
    return [Point(float(x), *row) for x, row in zip(at, numbers.tolist(), strict=True)]


def line(x: Iterable[Any], y: Iterable[Any]) -> list[Point]:
    return [Point(float(a), float(b)) for a, b in zip(x, y, strict=True)]


def level(name: str, value: float, at: Iterable[Any], colour: str = GREY) -> Series:
    """A dashed line of reference, at each of the places `at`."""
    return Series(
        name, [Point(float(x), float(value)) for x in dict.fromkeys(at)], colour, dash="--"
    )


def histogram(name: str, values: pd.Series, edges: np.ndarray, colour: str) -> Series:
    counts = np.histogram(values.dropna(), edges)[0]
    return Series(name, line(edges.repeat(2), [0, *counts.repeat(2), 0]), colour, width=1.5)


def lines_of_map(rows: pd.DataFrame, column: str, name: str = "value") -> list[Series]:
    """A series for each `layer`, with a point for each value of `column`, in their order."""
    places = {place: index for index, place in enumerate(sorted(set(rows[column])))}
    layers = rows.groupby("layer")
    if len(rows) != len(layers) * len(places):
        raise ValueError(f"a layer lacks a {column}")
    return [Series(str(layer), points(own[column].map(places), own, name)) for layer, own in layers]


def around(centre: float, lines: Sequence[Series]) -> tuple[float, float]:
    """The limits of a map's colours."""
    distances = [abs(each.value - centre) for series in lines for each in series.points]
    span = float(np.nan_to_num(distances).max()) or 1
    return centre - span, centre + span


def one_line(title: str) -> str:
    return " · ".join(title.splitlines())


def _plain(value: Any) -> Any:
    """As JSON, which has no NaN."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Chart | Series | Row):
        fields = value._asdict() if isinstance(value, Row) else vars(value)
        return {key: _plain(each) for key, each in fields.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
