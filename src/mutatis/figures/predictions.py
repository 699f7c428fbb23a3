"""Treatment effects on masked predictions: Table 2 and Figure 6 of Amini et al."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mutatis.figures.style import BLUE, COLOUR_OF, GREY, ORANGE, canvas, error_bars, styled

_DIVERGENCES = {"symmetric_kl": "Symmetric KL (nats)", "js": "Jensen–Shannon (nats)"}
_SHIFT_COLOURS = {name: COLOUR_OF[name] for name in ("none", "random", "naive", "paired")}


@styled
def divergence_bars(rows: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    """`rows` has `position`, `added`, `divergence`, `value`, `low` and `high`."""
    figure, panels = canvas(7.5, ncols=2)
    positions = list(dict.fromkeys(rows["position"]))
    for axes, (divergence, label) in zip(panels, _DIVERGENCES.items(), strict=True):
        for slot, (added, colour) in enumerate(_SHIFT_COLOURS.items()):
            bars = rows[(rows["divergence"] == divergence) & (rows["added"] == added)]
            x = np.array([positions.index(name) for name in bars["position"]]) + 0.2 * slot - 0.3
            axes.bar(x, bars["value"], 0.19, yerr=error_bars(bars), color=colour, label=added)
        axes.set_xticks(range(len(positions)), positions)
        axes.set(xlabel="Masked word", ylabel=label)
    panels[-1].legend(title="Vector added", loc="upper left", bbox_to_anchor=(1, 1))
    figure.suptitle(title, size=10)
    return figure, rows


@styled
def adjective_effects(
    rows: pd.DataFrame, values: tuple[str, str], title: str
) -> tuple[Figure, pd.DataFrame]:
    """`rows` has `adjective`, `single_token`, `value`, `low` and `high`."""
    rows = rows.sort_values("value", ignore_index=True)
    figure, axes = canvas(height=1.6 + 0.17 * len(rows))
    kinds = ((True, "o", BLUE, "every form is one token"), (False, "s", ORANGE, "several subwords"))
    for is_single, marker, colour, label in kinds:
        if len(part := rows[rows["single_token"] == is_single]):
            style = {"fmt": marker, "color": colour, "label": label, "elinewidth": 1}
            axes.errorbar(part["value"], part.index, xerr=error_bars(part), **style)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(rows.index, rows["adjective"], size=8)
    axes.set(ylim=(-1, len(rows)), ylabel="Adjective")
    axes.set_xlabel(f"ln p(adjective | {values[0]}) − ln p(adjective | {values[1]})")
    axes.grid(axis="y")
    figure.suptitle(title, size=10)
    figure.legend(loc="outside lower center", ncols=2)
    return figure, rows
