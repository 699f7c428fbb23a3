"""What a probe reads, and what moving the noun does. An edit has one colour throughout."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mutatis.figures.style import BLACK, COLOUR_OF, GREY, MARKERS, canvas, error_bars, styled

NAMES = {
    "causal": "causal probe",
    "correlational": "correlational probe",
    "paired": "paired estimate",
    "naive": "naive estimate",
    "pc1": "first component",
    "das": "DAS",
    "random": "random",
    "full": "full patch",
    "leace": "LEACE erasure",
}
_COLOURS = {name: COLOUR_OF[edit] for edit, name in NAMES.items()}
_BOUNDS = {NAMES["full"]: "--", NAMES["random"]: ":"}
_LAYER = "Layer (0 is the embedding)"
_FLIPPED = "Share of right answers flipped"
_SHIFT = "Shift in log-odds"


@styled
def reading_and_use(rows: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    """Rows of `layer`, `role` ("reads" or "uses"), `series`, `value`, `low` and `high`."""
    figure, (reads, uses) = canvas(9.2, 3.5, ncols=2)
    for axes, role in ((reads, "reads"), (uses, "uses")):
        _curves(axes, rows[rows["role"] == role])
    reads.axhline(0.5, color=GREY, lw=0.8)
    reads.annotate("chance", (0.01, 0.51), xycoords=reads.get_yaxis_transform(), color=GREY)
    reads.set(title=f"What a probe reads\n{title}", ylabel="Test accuracy", ylim=(-0.02, 1.02))
    uses.set(title="What the model uses", ylabel=_FLIPPED)
    uses.legend(title="Focus moved by", alignment="left", loc="upper left", bbox_to_anchor=(1, 1))
    return figure, rows


@styled
def shifts(layers: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    rows = _named(layers[(layers["quantity"] == "shift") & (layers["edit"] != "leace")])
    figure, axes = canvas(6.6, 3.5)
    _curves(axes, rows)
    axes.set(title=f"How far agreement moves\n{title}", ylabel=_SHIFT)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure, rows


@styled
def erasure(layers: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    edits = layers["edit"].isin(["leace", "random"])
    rows = _named(layers[edits & (layers["quantity"] == "accuracy_drop")])
    figure, axes = canvas()
    _curves(axes, rows)
    axes.set(title=f"Erasing the feature from the focus\n{title}", ylabel="Drop in accuracy")
    axes.legend()
    return figure, rows


@styled
def directions(means: pd.DataFrame, title: str) -> tuple[Figure, pd.DataFrame]:
    """Each edit's mean over layers, beside what it does to the other feature."""
    rows = _named(means[means["quantity"].str.endswith(("shift", "flip_rate"))])
    figure, grid = canvas(8, 3.5, ncols=2, sharey=True)
    ranked = rows[rows["quantity"] == "flip_rate"].sort_values("value", ascending=False)
    places = {name: place for place, name in enumerate(ranked["series"])}
    for axes, quantity, label in zip(grid, ("flip_rate", "shift"), (_FLIPPED, _SHIFT), strict=True):
        for prefix, name, offset, colour in (
            ("", "This feature", -0.14, BLACK),
            ("other_", "The other feature", 0.14, COLOUR_OF["none"]),
        ):
            if len(dots := rows[rows["quantity"] == prefix + quantity]):
                y, errors = dots["series"].map(places) + offset, error_bars(dots)
                axes.errorbar(dots["value"], y, xerr=errors, fmt="o", color=colour, label=name)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_xlabel(label)
        axes.grid(axis="x")
    grid[0].set_yticks(range(len(places)), list(places))
    grid[0].set(title=f"Mean over layers\n{title}", ylim=(len(places) - 0.5, -0.5))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure, rows


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(series=rows["edit"].map(NAMES)).dropna(subset="series")


def _curves(axes: Axes, rows: pd.DataFrame) -> None:
    for number, (name, colour) in enumerate(_COLOURS.items()):
        if (curve := rows[rows["series"] == name]).empty:
            continue
        marker = "_" if name in _BOUNDS else MARKERS[number % len(MARKERS)]
        x, line = curve["layer"], _BOUNDS.get(name, "-")
        axes.plot(x, curve["value"], linestyle=line, marker=marker, color=colour, label=name)
        axes.fill_between(x, curve["low"], curve["high"], color=colour, alpha=0.1, linewidth=0)
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    axes.set_xlabel(_LAYER)
    axes.grid(axis="y")
