"""Figures of head effects. Each table has a `subset` column, and each subset gets a panel."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mutatis.figures.style import (
    COLOUR_OF,
    DIVERGING,
    GREY,
    VERMILION,
    canvas,
    error_bars,
    styled,
)
from mutatis.figures.totals import subset_title

_NAMES = {"nie": "Indirect effect", "nde": "Direct effect"}
_MOST_POINTS = 5000


@styled
def head_maps(
    heads: pd.DataFrame, layers: pd.DataFrame, effect: str = "nie"
) -> tuple[Figure, pd.DataFrame]:
    """A heat map of single heads, beside bars for whole layers."""
    subsets = heads.groupby("subset", sort=False)
    figure, grid = canvas(
        4.6 * len(subsets), 3.7, ncols=2 * len(subsets), width_ratios=[3, 1.3] * len(subsets)
    )
    for (cells, bars), (name, rows) in zip(grid.reshape(-1, 2), subsets, strict=True):
        values = rows.pivot(index="layer", columns="head", values=effect).to_numpy()
        # Most heads' direct effect is the total effect, so that is where the colour is neutral.
        centre = np.median(values) if effect == "nde" else 0
        span = np.abs(values - centre).max() or 1
        image = cells.imshow(
            values, DIVERGING, vmin=centre - span, vmax=centre + span, origin="lower", aspect="auto"
        )
        figure.colorbar(image, ax=cells, location="bottom", label=f"{_NAMES[effect]} of one head")
        cells.set(xlabel="Head", ylabel="Layer", title=subset_title(name))
        cells.xaxis.set_major_locator(MaxNLocator(16, integer=True))
        cells.yaxis.set_major_locator(MaxNLocator(16, integer=True))
        whole = layers[layers["subset"] == name]
        bars.sharey(cells)
        bars.barh(
            whole["layer"], whole[effect], xerr=error_bars(whole, effect), color=COLOUR_OF[effect]
        )
        bars.axvline(0, color="black", linewidth=0.6)
        bars.tick_params(labelleft=False)
        bars.set(xlabel="Whole layer", ylim=(-0.5, len(values) - 0.5))
    figure.suptitle(f"{_NAMES[effect]} of each head and layer", size=10)
    return figure, heads


@styled
def top_heads(heads: pd.DataFrame, totals: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """Each head's indirect and direct effect, stacked to compare with the total effect."""
    subsets = heads.groupby("subset", sort=False)
    figure, grid = canvas(4.6 * len(subsets), 3.3, ncols=len(subsets), sharey=True, squeeze=False)
    for axes, (name, rows) in zip(grid[0], subsets, strict=True):
        labels = [f"{r.layer}.{r.head}\n{r.stability:.0%}" for r in rows.itertuples()]
        base = rows["nie"].where(rows["nie"] * rows["nde"] > 0, 0)
        axes.bar(
            labels,
            rows["nie"],
            yerr=error_bars(rows, "nie"),
            color=COLOUR_OF["nie"],
            label="Indirect",
        )
        axes.bar(
            labels, rows["nde"], bottom=base, color=COLOUR_OF["nde"], label="Direct", zorder=0.9
        )
        total = totals[(totals["subset"] == name) & (totals["quantity"] == "te")]
        axes.axhline(
            total["value"].item(), color=COLOUR_OF["te"], linestyle="--", lw=1, label="Total"
        )
        axes.tick_params(axis="x", labelsize=7.5)
        axes.set_title(subset_title(name))
        axes.set_xlabel(f"Layer.head, and the share of resamples with it in the top {len(rows)}")
    grid[0, 0].set_ylabel("Mean effect")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle("The strongest heads", size=10)
    return figure, heads


@styled
def no_interaction(points: pd.DataFrame, fit: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """TE - NDE against NIE, a point for each head of each example."""
    subsets = points.groupby("subset", sort=False)
    figure, grid = canvas(3.8 * len(subsets), 3.5, ncols=len(subsets), squeeze=False)
    for axes, (name, rows) in zip(grid[0], subsets, strict=True):
        line = fit[fit["subset"] == name].set_index("quantity")["value"]
        axes.scatter(rows["nie"], rows["te_minus_nde"], s=5, alpha=0.4, lw=0, rasterized=True)
        ends = np.array([rows["nie"].min(), rows["nie"].max()])
        axes.plot(ends, ends, color=GREY, linestyle="--", lw=1, label="No interaction")
        label = f"Fit: slope {line['slope']:.2f}, R² {line['r2']:.2f}"
        axes.plot(
            ends, line["intercept"] + line["slope"] * ends, color=VERMILION, lw=1, label=label
        )
        axes.set(xlabel="NIE", ylabel="TE − NDE", title=subset_title(name))
        axes.legend(loc="upper left")
    figure.suptitle("Whether direct and indirect effects add up", size=10)
    return figure, points.sample(min(len(points), _MOST_POINTS), random_state=0).sort_index()


@styled
def attention(weights: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """Rows of `text`, `head`, `position`, `token`, `query` and `attention`."""
    texts = weights.groupby("text", sort=False)
    width = max(5.5, 0.4 * weights["position"].nunique())
    figure, grid = canvas(width, 4.4, nrows=len(texts), sharey=True)
    for axes, (name, rows) in zip(grid, texts, strict=True):
        heads = rows.groupby("head", sort=False)
        for number, (head, bars) in enumerate(heads):
            offset = (number - (len(heads) - 1) / 2) * 0.8 / len(heads)
            axes.bar(bars["position"] + offset, bars["attention"], 0.8 / len(heads), label=head)
        axes.set_xticks(bars["position"], bars["token"], rotation=35, ha="right")
        query = bars.loc[bars["query"], "token"].item()
        axes.set(title=f"From “{query}”, in the {name}", xlabel="Token", ylabel="Attention")
    figure.legend(*axes.get_legend_handles_labels(), title="Head", loc="outside right upper")
    return figure, weights
