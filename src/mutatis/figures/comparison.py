"""Correlational against causal probes: Figure 8 of Amini et al."""

from textwrap import fill
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mutatis.errors import MutatisError
from mutatis.figures.style import BLUE, GREY, ORANGE, VERMILION, canvas, error_bars, styled

MOST_ROWS = 200
_LINE = 36  # characters


class Series(NamedTuple):
    kind: str
    test_set: str
    name: str
    colour: str
    marker: str


SERIES = (
    Series("correlational", "original", "Correlational probe, original test set", ORANGE, "o"),
    Series("correlational", "augmented", "Correlational probe, augmented test set", VERMILION, "s"),
    Series("causal", "augmented", "Causal probe, augmented test set", BLUE, "D"),
)
_MAJORITIES = {
    "original": ("Majority class, original", ":"),
    "augmented": ("Majority class, augmented", "--"),
}


@styled
def comparison(rows: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """A chart for each `panel`, with a line for each `place` and `label`.

    `rows` also has `kind`, `test_set`, `value`, `low`, `high` and `majority`.
    """
    if (count := rows.groupby(["panel", "place", "label"]).ngroups) > MOST_ROWS:
        raise MutatisError(
            f"{count} comparisons do not fit one figure (at most {MOST_ROWS}); name fewer folders"
        )
    panels = list(rows.groupby("panel", sort=False))
    columns = min(2, len(panels))
    sizes = [len(_lines(part)) for _, part in panels]
    heights = [max(sizes[start : start + columns]) for start in range(0, len(sizes), columns)]
    figure, grid = canvas(
        5.5 if columns == 1 else 8.5,
        0.28 * sum(heights) + 0.85 * len(heights) + 0.7,
        nrows=len(heights),
        ncols=columns,
        height_ratios=heights,
        squeeze=False,
    )
    start = min(0.45, rows.loc[rows["test_set"] != "counterfactual", "low"].min() - 0.02)
    for index, (title, part) in enumerate(panels):
        axes = grid.flat[index]
        _draw_panel(axes, part)
        axes.set_ylim(heights[index // columns] - 0.5, -0.5)
        axes.set(
            title=_wrapped(str(title)), xlim=(start, 1.01), xlabel="Accuracy, with 95% interval"
        )
    for axes in grid.flat[len(panels) :]:
        axes.set_axis_off()
    handles = [Line2D([], [], color=s.colour, marker=s.marker, ls="", label=s.name) for s in SERIES]
    handles += [Line2D([], [], color=GREY, ls=ls, lw=1, label=n) for n, ls in _MAJORITIES.values()]
    figure.legend(handles=handles, loc="outside upper center", ncols=2, fontsize=8)
    return figure, rows


def _wrapped(name: str) -> str:
    """Broken between its parts, so that no qualifier runs off the figure."""
    lines: list[str] = []
    for part in name.split(" · "):
        if lines and len(lines[-1] + part) < _LINE:
            lines[-1] += f" · {part}"
        else:
            lines.append(fill(part, _LINE))
    return "\n".join(lines)


def _lines(rows: pd.DataFrame) -> list[tuple[str, str]]:
    """(place, label) from top to bottom. A place's heading has no label."""
    return [
        (str(place), label)
        for place, part in rows.groupby("place", sort=False)
        for label in ("", *part["label"].unique())
    ]


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    lines = _lines(rows)
    rows = rows.assign(
        y=[lines.index(key) for key in zip(rows["place"], rows["label"], strict=True)]
    )
    for series, offset in zip(SERIES, (-0.24, 0, 0.24), strict=True):
        part = rows[(rows["kind"] == series.kind) & (rows["test_set"] == series.test_set)]
        axes.errorbar(
            part["value"],
            part["y"] + offset,
            xerr=np.array(error_bars(part)),
            fmt=series.marker,
            color=series.colour,
            markersize=3.5,
            elinewidth=1,
        )
    for test_set, (_, style) in _MAJORITIES.items():
        part = rows[rows["test_set"] == test_set].drop_duplicates("y")
        for _, same in part.groupby(["place", part["majority"].diff().ne(0).cumsum()]):
            ends = same["y"].min() - 0.5, same["y"].max() + 0.5
            axes.vlines(same["majority"].iloc[0], *ends, color=GREY, ls=style, lw=1, zorder=1)
    for y, (_, label) in enumerate(lines):
        if label and y % 2:
            axes.axhspan(y - 0.5, y + 0.5, color="#F4F4F4", zorder=0)
    axes.set_yticks(
        range(len(lines)), [_wrapped(label) or place.capitalize() for place, label in lines]
    )
    for tick, (_, label) in zip(axes.get_yticklabels(), lines, strict=True):
        tick.set_fontweight("normal" if label else "bold")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
