"""Figures of a circuit."""

import re

import numpy as np
import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Label,
    Point,
    Series,
    level,
    line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
)

_MOST_DRAWN = 200
_INPUTS = {"query": BLUE, "key": GREEN, "value": ORANGE}

Place = tuple[float, float]


@charted
def circuit_graph(edges: pd.DataFrame) -> Described:
    """Rows of `sender`, `receiver`, `score` and `connected`, the strongest first."""
    connected = edges[edges["connected"]]
    drawn = connected.head(_MOST_DRAWN)
    targets = [re.sub("query|key|value", "head", name) for name in drawn["receiver"]]
    places = _places({"embedding", "logits", *drawn["sender"], *targets})
    largest, series = drawn["score"].abs().max() or 1, []
    for edge, target in reversed(list(zip(drawn.itertuples(), targets, strict=True))):
        kind = edge.receiver.partition(":")[0]
        name = f"To {kind if kind in _INPUTS else 'MLP or logits'}"
        series.append(
            Series(
                f"{name}, negative" if edge.score < 0 else name,
                _arc(
                    places[edge.sender], places[target], 0.12 if kind in ("query", "mlp") else -0.12
                ),
                _INPUTS.get(kind, GREY),
                dash="--" if edge.score < 0 else "-",
                width=float(0.3 + 3.2 * np.sqrt(abs(edge.score) / largest)),
            )
        )
    labels = [
        Label(*place, name.replace("head:", "").replace("mlp:", "MLP "))
        for name, place in places.items()
    ]
    shown = f"The {len(drawn)} strongest of its" if len(drawn) < len(connected) else "Its"
    detail = (
        f"{shown} {len(connected):,} edges, as thick as they are strong, and dashed if negative"
    )
    return [Chart("graph", "The circuit", "", "", "", series, detail=detail, labels=labels)], drawn


def _arc(start: Place, end: Place, bend: float) -> list[Point]:
    """A parabola, so that the edges into one head's query and key stay apart."""
    a, b, t = np.array(start), np.array(end), np.linspace(0, 1, 12)[:, None]
    sideways = bend * np.array([b[1] - a[1], a[0] - b[0]])
    return line(*(a + t * (b - a) + 2 * t * (1 - t) * sideways).round(3).T)


def _places(nodes: set[str]) -> dict[str, Place]:
    """A row for each layer's heads, on the right, and above it one for its MLP, on the left."""
    rows: dict[float, list[str]] = {}
    for name in sorted(nodes, key=lambda name: (len(name), name)):
        layer = re.search(r"\d+", name)
        depth = (
            int(layer[0]) + 0.5 * ("mlp" in name) if layer else np.inf * (-1) ** (name != "logits")
        )
        rows.setdefault(depth, []).append(name)
    widest = max(4, *map(len, rows.values()))
    places = {}
    for row, depth in enumerate(sorted(rows)):
        for column, name in enumerate(rows[depth]):
            across = widest * (column + 0.5 + 0.15 * (row % 3 - 1)) / len(rows[depth])
            places[name] = (
                -1.5 - row % 3 / 2 if "mlp" in name else across if "head" in name else 0.0,
                float(row),
            )
    return places


@charted
def faithfulness(curve: pd.DataFrame, is_held_out: bool) -> Described:
    kinds = (("strongest", "Strongest edges", PURPLE), ("random", "Random circuits", GREY))
    series = [
        Series(name, points(rows["size"], rows), colour, "o")
        for kind, name, colour in kinds
        if len(rows := curve[curve["kind"] == kind])
    ]
    series.append(level("Whole model", 1, sorted(curve["size"]), BLACK))
    along = "Edges kept, before those on no path are dropped"
    which = "that chose no edge" if is_held_out else "that also chose the edges"
    detail = f"on {curve['n'].iloc[0]:,} examples {which}"
    return [
        Chart("curves", "Faithfulness", "", "Faithfulness", along, series, detail=detail, log_x=1)
    ], curve
