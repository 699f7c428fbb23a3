"""Which of a pair's texts a model prefers."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mutatis.figures.style import COLOURS, GREY, MARKERS, canvas, error_bars, styled

_KINDS = {"": "whole sentence", "changed_": "changed words"}


@styled
def accuracy_by_subset(table: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    sizes = table.groupby("subset", sort=False)["n"].first()
    figure, axes = canvas(6.5, 1.7 + 0.32 * len(sizes))
    for series, (kind, name) in enumerate(_KINDS.items()):
        if len(rows := table[table["quantity"] == f"{kind}accuracy"]):
            places = np.arange(len(rows)) + 0.24 * (series - 0.5)
            style = {"fmt": MARKERS[series], "color": COLOURS[series], "label": name}
            axes.errorbar(rows["value"], places, xerr=error_bars(rows), **style)
    axes.axvline(0.5, color=GREY, lw=0.8)
    axes.set_yticks(range(len(sizes)), [f"{name[:48]} ({n:,})" for name, n in sizes.items()])
    axes.set(xlim=(-0.02, 1.02), ylim=(len(sizes) - 0.5, -0.5))
    axes.set_xlabel("Share of pairs, with 95% intervals")
    figure.suptitle(title, fontsize=10)
    figure.legend(loc="outside lower center", ncols=2)
    return figure, table


@styled
def log_ratios(
    pairs: pd.DataFrame, values: tuple[str, str], title: str
) -> tuple[Figure, pd.DataFrame]:
    figure, axes = canvas()
    shown = pairs[[f"{kind}log_ratio" for kind in _KINDS]]
    edges = np.histogram_bin_edges(shown.stack().dropna(), 40)
    for name, colour, column in zip(_KINDS.values(), COLOURS, shown, strict=False):
        if shown[column].notna().any():
            axes.hist(shown[column], edges, histtype="step", color=colour, label=name)
    axes.axvline(0, color=GREY, lw=0.8)
    axes.set(title=title, xlabel="log p({}) − log p({})".format(*values), ylabel="Pairs")
    axes.legend()
    return figure, shown
