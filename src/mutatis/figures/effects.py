"""Treatment effects on representations: Figures 4, 5 and 7 of Amini et al."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mutatis.figures.style import BLUE, COLOUR_OF, ORANGE, SEQUENTIAL, canvas, styled


@styled
def cosine_matrix(rows: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    """`rows` has `first`, `second`, and the fields of `Corrected`, for every two estimates."""
    names = list(dict.fromkeys([*rows["first"], *rows["second"]]))
    cells = np.full((len(names) - 1, len(names) - 1), np.nan)
    figure, axes = canvas(3.2 + 0.85 * len(cells), 1.9 + 0.65 * len(cells))
    for row in rows.itertuples():
        x, y = names.index(row.first), names.index(row.second) - 1
        cells[y, x] = row.corrected
        colour = "white" if row.corrected > 0.65 else "black"
        value = f"{row.corrected:.3f}" if np.isfinite(row.corrected) else "noise"
        axes.text(x, y - 0.08, value, ha="center", va="bottom", color=colour)
        bounds = f"{row.low:.2f} to {row.high:.2f}\n" if np.isfinite(row.low) else ""
        axes.text(x, y, f"{bounds}sample {row.value:.2f}", ha="center", va="top", c=colour, size=7)
    image = axes.imshow(cells, cmap=SEQUENTIAL, vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(cells)), [name.replace(", ", "\n") for name in names[:-1]], size=8)
    axes.set_yticks(range(len(cells)), names[1:], size=8)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    figure.suptitle(title, size=10)
    figure.colorbar(image, label="Corrected cosine, with 95% interval")
    return figure, rows


@styled
def alignment_histogram(rows: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    """`rows` has each pair's `cosine_paired` and `cosine_random`."""
    figure, axes = canvas()
    bins = np.linspace(-1, 1, 81)
    axes.hist(
        rows["cosine_paired"].dropna(), bins, color=COLOUR_OF["paired"], label="the paired estimate"
    )
    axes.hist(
        rows["cosine_random"].dropna(),
        bins,
        histtype="step",
        color=COLOUR_OF["random"],
        label="a random direction",
    )
    axes.set(xlabel="Cosine with a pair's own effect", ylabel="Pairs", title=title)
    axes.legend(loc="upper left")
    return figure, rows


@styled
def variance_explained(rows: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    """`rows` has `component`, `variance` and `random`."""
    figure, axes = canvas()
    bars = axes.bar(rows["component"], 100 * rows["variance"], color=BLUE)
    axes.bar_label(bars, fmt="%.1f", size=8)
    axes.axhline(
        100 * rows["random"].iloc[0], ls="--", color=COLOUR_OF["random"], label="a random direction"
    )
    axes.set(xlabel="Principal component", ylabel="Variance explained (%)", title=title)
    axes.set_xticks(rows["component"])
    axes.legend()
    return figure, rows


@styled
def pair_projections(
    rows: pd.DataFrame, values: tuple[str, str], title: str
) -> tuple[Figure, pd.DataFrame]:
    """`rows` has `words`, and a column of projections for each of the feature's `values`."""
    figure, axes = canvas(height=1.3 + 0.18 * len(rows))
    places = np.arange(len(rows))
    axes.hlines(places, rows[values[0]], rows[values[1]], color="#CCCCCC", zorder=1)
    for value, colour, marker in zip(values, (BLUE, ORANGE), "os", strict=True):
        axes.plot(rows[value], places, marker, color=colour, label=value)
    axes.set_yticks(places, rows["words"], size=8)
    axes.set(xlabel="Projection on the first principal component", ylabel="Pair")
    figure.suptitle(title, size=10)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
    return figure, rows
