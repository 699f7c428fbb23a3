"""Each kind of chart on one pair of matplotlib's axes."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator

from mutatis.figures.charts import Chart, Series
from mutatis.figures.style import DIVERGING, GREY, SEQUENTIAL

_WIDTH = 5.5  # inches: the text of a one-column paper
_LABEL, _TICK = 34, 22  # characters in a line
_MOST_TICKS = 48
_MOST_VECTOR_MARKS = 2000


def draw(axes: Axes, chart: Chart) -> None:
    {"dots": _dots, "curves": _curves, "map": _map, "graph": _graph}[chart.kind](axes, chart)


def size(chart: Chart) -> tuple[float, float]:
    """The inches that it needs, without a title or a legend."""
    if chart.kind == "dots":
        labels = _lines(chart)[0]
        marked = sum(bool(series.marker) for series in chart.series)
        row = max(0.14 + 0.06 * marked, *(0.15 * len(each.splitlines()) for each in labels))
        return _WIDTH, 0.9 + len(labels) * row
    if chart.kind == "graph":
        width, height = np.ptp([label[:2] for label in chart.labels], axis=0)
        return max(_WIDTH, 0.55 * width + 1.5), max(2.5, 0.36 * height + 0.6)
    if chart.kind == "map":
        texts = [label.text.splitlines() for label in chart.labels] or [[""]]
        letters = max(len(line) for text in texts for line in text)
        column = max(0.06 * letters + 0.1, 0 if _are_numbers(chart) else 0.22)
        width = 2.6 + column * min(len(chart.columns), _MOST_TICKS)
        return max(_WIDTH, width), max(3.0, 1 + 0.15 * max(map(len, texts)) * len(chart.series))
    return _WIDTH, 2.7


def wrapped(name: str, width: int) -> str:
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
        labels.append(wrapped(row.label, _LABEL))
        group = row.group
    return labels, np.array(places)


def _dots(axes: Axes, chart: Chart) -> None:
    labels, places = _lines(chart)
    marked = [series.name for series in chart.series if series.marker]
    has_bounds = False
    for series in chart.series:
        at, value, low, high = _columns(series)
        y = places[at.astype(int)]
        if not series.marker:
            axes.vlines(value, y - 0.5, y + 0.5, color=series.colour, ls=series.dash, lw=1)
            continue
        y = y + min(0.24, 0.8 / len(marked)) * (marked.index(series.name) - (len(marked) - 1) / 2)
        colours = [chart.rows[int(index)].colour or series.colour for index in at]
        axes.hlines(y, low, high, colors=colours, linewidth=1.1)
        axes.scatter(value, y, s=14, c=colours, marker=series.marker, zorder=3, clip_on=False)
        has_bounds |= bool(np.isfinite(low).any())
    for place in places:
        axes.axhspan(place - 0.46, place + 0.46, color="#F4F4F4", linewidth=0, zorder=0)
    if not chart.limits:
        axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_yticks(range(len(labels)), labels)
    for place, tick in enumerate(axes.get_yticklabels()):
        tick.set_fontweight("normal" if place in places else "bold")
    quantity = f"{chart.quantity}, with 95% interval" if has_bounds else chart.quantity
    axes.set(xlim=chart.limits, ylim=(len(labels) - 0.5, -0.5))
    axes.set(xlabel=fill(quantity, 48), ylabel=chart.along)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _curves(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        at, value, low, high = _columns(series)
        (curve,) = axes.plot(at, value, color=series.colour, marker=series.marker, ls=series.dash)
        curve.set(label=series.name, linewidth=1.5 if series.marker else series.width)
        if not series.dash:
            curve.set(alpha=0.6, markeredgewidth=0, rasterized=len(at) > _MOST_VECTOR_MARKS)
        if np.isfinite(low).any():
            axes.fill_between(at, low, high, color=series.colour, alpha=0.13, linewidth=0)
        if len(at) == 1:  # a band needs two points
            axes.vlines(at, low, high, color=series.colour, linewidth=1.1)
    places = [point.at for series in chart.series for point in series.points]
    if chart.log_x:
        axes.set_xscale("symlog", linthresh=chart.log_x)
        axes.xaxis.set_major_formatter("{x:,g}")
        if 0 < max(places) <= 500 * min(places):  # too few powers of ten to read it by
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        elif min(places) >= 0:  # a power within the linear part would be written over the 0
            powers = 10.0 ** np.arange(np.ceil(np.log10(chart.log_x)), np.log10(max(places)) + 1)
            axes.xaxis.set_major_locator(FixedLocator([0, *powers]))
    if chart.log_y:
        axes.set_yscale("symlog", linthresh=chart.log_y)
        axes.yaxis.set_major_formatter("{x:,g}")
    axes.autoscale_view()
    if chart.columns:
        axes.set_xticks(range(len(chart.columns)), chart.columns, rotation=30, ha="right")
    elif not chart.log_x and all(float(place).is_integer() for place in places):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.set(xlabel=fill(chart.along, 60), ylabel=fill(chart.quantity, 36), ylim=chart.limits)
    axes.grid(axis="y")


def _map(axes: Axes, chart: Chart) -> None:
    cells = np.full((len(chart.series), len(chart.columns)), np.nan)
    for line, series in zip(cells, chart.series, strict=True):
        at, value, *_ = _columns(series)
        line[at.astype(int)] = value
    shades = SEQUENTIAL if chart.limits and chart.limits[0] == 0 else DIVERGING
    mesh = axes.pcolormesh(cells, cmap=shades, clim=chart.limits)
    mesh.set_rasterized(cells.size > _MOST_VECTOR_MARKS)
    axes.figure.colorbar(mesh, label=fill(chart.quantity, 36))
    for x, y, text in chart.labels:
        is_dark = np.mean(mesh.to_rgba(cells[int(y), int(x)])[:3]) < 0.5
        colour = "white" if is_dark and np.isfinite(cells[int(y), int(x)]) else "black"
        axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", size=7, color=colour)
    names = [series.name for series in chart.series]
    for axis, labels in ((axes.xaxis, chart.columns), (axes.yaxis, names)):
        most = 12 if all(map(str.isdigit, labels)) else _MOST_TICKS
        shown = range(0, len(labels), max(1, round(len(labels) / most + 0.4)))
        axis.set_ticks([k + 0.5 for k in shown], [_folded(labels[k]) for k in shown])
    if not _are_numbers(chart):
        for tick in axes.get_xticklabels():
            tick.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel=fill(chart.along, 60), ylabel=chart.across)


def _folded(label: str) -> str:
    return fill(label, _TICK) if len(label) > _TICK else label  # a short one keeps its spaces


def _are_numbers(chart: Chart) -> bool:
    return all(map(str.isdigit, chart.columns))


def _graph(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        x, y, *_ = _columns(series)
        axes.plot(x, y, color=series.colour, ls=series.dash, linewidth=series.width, alpha=0.65)
    box = {"boxstyle": "round", "facecolor": "white", "linewidth": 0.6}
    for x, y, text in chart.labels:
        axes.text(x, y, text, ha="center", va="center", fontsize=7.5, bbox=box)
    axes.update_datalim([label[:2] for label in chart.labels])
    axes.margins(0.1, 0.03)
    axes.set_axis_off()
