"""Draw a Chart with matplotlib."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mutatis.figures.charts import Chart, Series
from mutatis.figures.style import DIVERGING, GREY, SEQUENTIAL, canvas, styled

_WIDTH = 5.5  # inches: the text of a one-column paper
_LABEL, _TITLE = 34, 72  # characters in a line
_MOST_TICKS = 32


@styled
def drawn(chart: Chart) -> tuple[Figure, pd.DataFrame]:
    title = f"{fill(chart.title, _TITLE)}\n{_wrapped(_subtitle(chart), _TITLE)}"
    keys = _keys([chart])
    figure, axes = canvas(_WIDTH, _height(chart) + 0.17 * (title.count("\n") + len(keys)))
    _DRAW[chart.kind](axes, chart)
    figure.suptitle(title, x=0.01, ha="left", size=10)
    if keys:
        is_short = max(len(str(key.get_label())) for key in keys) < 42
        figure.legend(handles=keys, loc="outside lower center", ncols=1 + is_short, fontsize=8)
    return figure, chart.table()


@styled
def panels(charts: Sequence[Chart], title: str, data: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """Charts of one kind, two abreast, over one legend."""
    columns = min(2, len(charts))
    heights = [max(map(_height, charts[k : k + columns])) for k in range(0, len(charts), columns)]
    size = _WIDTH + 3.5 * (columns - 1), sum(heights) + 0.9
    figure, grid = canvas(
        *size, nrows=len(heights), ncols=columns, height_ratios=heights, squeeze=False
    )
    for axes, chart in zip(grid.flat, charts, strict=False):
        _DRAW[chart.kind](axes, chart)
        axes.set_title(_wrapped(chart.subject, _LABEL))
    for axes in grid.flat[len(charts) :]:
        axes.set_axis_off()
    figure.suptitle(title, x=0.01, ha="left", size=11)
    figure.legend(handles=_keys(charts), loc="outside lower center", ncols=2, fontsize=8)
    return figure, data


def _subtitle(chart: Chart) -> str:
    return " · ".join(filter(None, (chart.subject, chart.detail)))


def _height(chart: Chart) -> float:
    if chart.kind != "dots":
        return max(3.0, 0.12 * len(chart.series)) if chart.kind == "map" else 2.7
    labels = _lines(chart)[0]
    return 1 + len(labels) * max(0.28, *(0.15 * (each.count("\n") + 1) for each in labels))


def _keys(charts: Sequence[Chart]) -> list[Line2D]:
    """Rows with colours of their own, and a map's colour bar, are their own legend."""
    keys = {
        s.name: Line2D(
            [],
            [],
            label=_wrapped(s.name, _TITLE),
            color=s.colour,
            marker=s.marker,
            linestyle="" if s.marker and chart.kind == "dots" else s.dash,
            linewidth=1.2,
        )
        for chart in charts
        for s in chart.series
        if chart.kind != "map" and not any(row.colour for row in chart.rows)
    }
    return list(keys.values())


def _wrapped(name: str, width: int) -> str:
    """Broken between its parts, so that no qualifier runs off the figure."""
    lines: list[str] = []
    for part in name.split(" · "):
        if lines and len(lines[-1] + part) < width:
            lines[-1] += f" · {part}"
        else:
            lines.append(fill(part, width))
    return "\n".join(lines)


def _columns(series: Series) -> np.ndarray:
    return np.array(series.points, float).reshape(-1, 4).T


def _lines(chart: Chart) -> tuple[list[str], np.ndarray]:
    """The labels from top to bottom, headings among them, and the line of each row."""
    labels, places, group = [], [], ""
    for row in chart.rows:
        labels += [row.group] * (row.group != group)
        places.append(len(labels))
        labels.append(_wrapped(row.label, _LABEL))
        group = row.group
    return labels, np.array(places)


def _dots(axes: Axes, chart: Chart) -> None:
    labels, places = _lines(chart)
    marked = [series for series in chart.series if series.marker]
    for series in chart.series:
        at, value, low, high = _columns(series)
        y = places[at.astype(int)]
        if not series.marker:
            axes.vlines(value, y - 0.5, y + 0.5, color=series.colour, ls=series.dash, lw=1)
            continue
        y = y + 0.24 * (marked.index(series) - (len(marked) - 1) / 2)
        colours = [chart.rows[int(index)].colour or series.colour for index in at]
        axes.hlines(y, low, high, colors=colours, linewidth=1.1)
        axes.scatter(value, y, s=14, c=colours, marker=series.marker, zorder=3, clip_on=False)
    for place in places:
        axes.axhspan(place - 0.46, place + 0.46, color="#F4F4F4", linewidth=0, zorder=0)
    if not chart.limits:
        axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_yticks(range(len(labels)), labels)
    for place, tick in enumerate(axes.get_yticklabels()):
        tick.set_fontweight("normal" if place in places else "bold")
    axes.set(xlim=chart.limits, ylim=(len(labels) - 0.5, -0.5))
    axes.set(xlabel=f"{chart.quantity}, with 95% interval", ylabel=chart.along)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _curves(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        at, value, low, high = _columns(series)
        width = 1.5 if series.marker else 1
        axes.plot(at, value, color=series.colour, marker=series.marker, ls=series.dash, lw=width)
        axes.fill_between(at, low, high, color=series.colour, alpha=0.13, linewidth=0)
    if chart.columns:
        axes.set_xticks(range(len(chart.columns)), chart.columns, rotation=30, ha="right")
    elif chart.scale == "log":
        least = min(point.at for series in chart.series for point in series.points if point.at > 0)
        axes.set_xscale("symlog", linthresh=least)
    elif chart.along.startswith("Layer"):
        axes.xaxis.set_major_locator(MaxNLocator(13, integer=True, min_n_ticks=1))
    axes.set(xlabel=chart.along, ylabel=fill(chart.quantity, 36), ylim=chart.limits)
    axes.grid(axis="y")


def _map(axes: Axes, chart: Chart) -> None:
    cells = np.full((len(chart.series), len(chart.columns)), np.nan)
    for line, series in zip(cells, chart.series, strict=True):
        at, value, *_ = _columns(series)
        line[at.astype(int)] = value
    shades = SEQUENTIAL if chart.limits and chart.limits[0] == 0 else DIVERGING
    mesh = axes.pcolormesh(cells, cmap=shades, clim=chart.limits)
    axes.figure.colorbar(mesh, label=fill(chart.quantity, 36))
    names = [series.name for series in chart.series]
    for axis, labels in ((axes.xaxis, chart.columns), (axes.yaxis, names)):
        most = _MOST_TICKS // 2 if all(map(str.isdigit, labels)) else _MOST_TICKS
        shown = range(0, len(labels), -(-len(labels) // most))
        axis.set_ticks([k + 0.5 for k in shown], [labels[k] for k in shown])
    if not all(map(str.isdigit, chart.columns)):
        for tick in axes.get_xticklabels():
            tick.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel=chart.along, ylabel=chart.across)


_DRAW = {"dots": _dots, "curves": _curves, "map": _map}
