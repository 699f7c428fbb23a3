"""Charts on paper: their panels, titles and legend in one matplotlib figure."""

from collections.abc import Callable, Sequence
from textwrap import fill
from typing import Generic, ParamSpec

import matplotlib
import pandas as pd
from matplotlib.lines import Line2D

from mutatis.figures import panels
from mutatis.figures.charts import Chart
from mutatis.figures.plot import Plot
from mutatis.figures.style import STYLE

_LETTERS_PER_INCH = 12
_LINE = 0.17  # inches

Arguments = ParamSpec("Arguments")
Described = tuple[Sequence[Chart], pd.DataFrame]
"""A figure's charts, and the table that is saved beside it."""


class charted(Generic[Arguments]):
    """Turns a function that describes a figure into one that draws it."""

    def __init__(self, describe: Callable[Arguments, Described]) -> None:
        self.describe, self.__doc__ = describe, describe.__doc__

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Plot:
        return drawn(*self.describe(*args, **kwargs))


@matplotlib.rc_context(STYLE)
def drawn(charts: Sequence[Chart], data: pd.DataFrame | None = None) -> Plot:
    """Two abreast, over one legend. What their titles share heads the figure."""
    columns = min(2, len(charts))
    widths, heights = zip(*map(panels.size, charts), strict=True)
    panel_width = max(widths) * (1 if columns == 1 else 0.82)
    letters = int(_LETTERS_PER_INCH * panel_width)
    shared, own = _titles(charts)
    heading = "\n".join(panels.wrapped(part, letters * columns) for part in shared)
    titles = [panels.wrapped(title, int(0.8 * letters)) for title in own]
    keys = _keys(charts, letters)
    longest = max((len(str(key.get_label())) for key in keys), default=0)
    key_columns = max(1, min(4, letters * columns // (longest + 4)))

    tall = [h + _LINE * len(title.splitlines()) for h, title in zip(heights, titles, strict=True)]
    rows = [max(tall[k : k + columns]) for k in range(0, len(charts), columns)]
    margins = _LINE * (len(heading.splitlines()) + len(keys) / key_columns + 1)
    figure = Plot(figsize=(panel_width * columns, sum(rows) + margins))
    is_alike = {(each.kind, each.title) for each in charts} == {("curves", charts[0].title)}
    grid = figure.subplots(len(rows), columns, height_ratios=rows, squeeze=False, sharey=is_alike)
    for axes, chart, title in zip(grid.flat, charts, titles, strict=False):
        panels.draw(axes, chart)
        axes.set_title(title)
    for axes in grid.flat[len(charts) :]:
        axes.set_axis_off()
    if heading:
        figure.suptitle(heading, x=0.01, ha="left", size=10)
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=key_columns, fontsize=8)
    figure.charts, figure.data = charts, charts[0].table() if data is None else data
    return figure


def _titles(charts: Sequence[Chart]) -> tuple[list[str], list[str]]:
    """The figure's lines, and each panel's title."""
    parts = [(chart.title, chart.subject, chart.detail) for chart in charts]
    is_shared = [len(set(each)) == 1 for each in zip(*parts, strict=True)]
    title, *rest = (part if same else "" for part, same in zip(parts[0], is_shared, strict=True))
    own = [[p for p, same in zip(each, is_shared, strict=True) if not same] for each in parts]
    lines = [title, " · ".join(filter(None, rest))]
    return list(filter(None, lines)), [" · ".join(filter(None, each)) for each in own]


def _keys(charts: Sequence[Chart], letters: int) -> list[Line2D]:
    """Rows with colours of their own, and a map's colour bar, are their own legend."""
    keys = {
        series.name: Line2D(
            [],
            [],
            label=fill(series.name, letters),
            color=series.colour,
            marker=series.marker,
            linestyle="" if series.marker and chart.kind == "dots" else series.dash,
            linewidth=1.2,
        )
        for chart in charts
        for series in chart.series
        if chart.kind != "map" and series.name
        if not (series.marker and any(row.colour for row in chart.rows))
    }
    return list(keys.values())
