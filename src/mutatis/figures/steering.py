"""What a probe reads, and what moving the noun does. An edit has one colour throughout."""

from itertools import cycle

import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Row,
    Series,
    level,
    one_line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    BLACK,
    COLOUR_OF,
    LAYER,
    MARKERS,
)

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
_FLIPPED = "Share of right answers flipped"
_SHIFT = "Shift in log-odds"


@charted
def reading_and_use(rows: pd.DataFrame, title: str) -> Described:
    """Rows of `layer`, `role` ("reads" or "uses"), `series`, `value`, `low` and `high`."""
    reads, uses = (_curves(rows[rows["role"] == role]) for role in ("reads", "uses"))
    reads.append(level("chance", 0.5, rows["layer"]))
    charts = [
        Chart(
            "curves",
            "What a probe reads",
            one_line(title),
            "Accuracy",
            LAYER,
            reads,
            limits=(0, 1.02),
        ),
        Chart("curves", "What the model uses", one_line(title), _FLIPPED, LAYER, uses),
    ]
    return charts, rows


@charted
def shifts(layers: pd.DataFrame, title: str) -> Described:
    rows = _named(layers[(layers["quantity"] == "shift") & (layers["edit"] != "leace")])
    return [
        Chart("curves", "How far agreement moves", one_line(title), _SHIFT, LAYER, _curves(rows))
    ], rows


@charted
def erasure(layers: pd.DataFrame, title: str) -> Described:
    edits = layers["edit"].isin(["leace", "random"])
    rows = _named(layers[edits & (layers["quantity"] == "accuracy_drop")])
    heading = "Erasing the feature from the focus"
    return [
        Chart("curves", heading, one_line(title), "Drop in accuracy", LAYER, _curves(rows))
    ], rows


@charted
def directions(means: pd.DataFrame, title: str) -> Described:
    """Each edit's mean over layers, beside what it does to the other feature."""
    rows = _named(means[means["quantity"].str.endswith(("shift", "flip_rate"))])
    # Not by size, since these intervals do not allow for a choice.
    order, charts = [name for name in NAMES.values() if name in set(rows["series"])], []
    for quantity, heading, label in (
        ("flip_rate", "The answers that each direction flips", _FLIPPED),
        ("shift", "How far each direction steers", _SHIFT),
    ):
        series = [
            Series(name, points(map(order.index, own["series"]), own), colour, "o")
            for prefix, name, colour in (
                ("", "This feature", BLACK),
                ("other_", "The other feature", "#A0A0A0"),
            )
            if len(own := rows[rows["quantity"] == prefix + quantity])
        ]
        names, detail = [Row(name) for name in order], "mean over layers"
        charts.append(
            Chart(
                "dots", heading, one_line(title), label, "Edit", series, detail=detail, rows=names
            )
        )
    return charts, rows


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(series=rows["edit"].map(NAMES)).dropna(subset="series")


def _curves(rows: pd.DataFrame) -> list[Series]:
    """The two that bound the others are dashed."""
    return [
        Series(
            name,
            points(own["layer"], own),
            COLOUR_OF[edit],
            marker,
            "--" if edit in ("full", "random") else "-",
        )
        for (edit, name), marker in zip(NAMES.items(), cycle(MARKERS))
        if len(own := rows[rows["series"] == name])
    ]
