"""Figures of a circuit."""

import re

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import StrMethodFormatter

from mutatis.figures.style import BLUE, GREEN, GREY, ORANGE, PURPLE, canvas, styled

_MOST_DRAWN = 200
_INPUTS = {"query": BLUE, "key": GREEN, "value": ORANGE, "MLP or logits": GREY}


@styled
def circuit_graph(edges: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    """Rows of `sender`, `receiver`, `score` and `connected`, the strongest first."""
    connected = edges[edges["connected"]]
    drawn = connected.head(_MOST_DRAWN)
    targets = [re.sub("query|key|value", "head", name) for name in drawn["receiver"]]
    places = _places({"embedding", "logits", *drawn["sender"], *targets})
    width, height = np.ptp(list(places.values()), axis=0)
    figure, axes = canvas(max(5.5, 0.55 * width + 1.5), max(3, 0.36 * height + 1.4))
    largest = drawn["score"].abs().max() or 1
    for edge, target in reversed(list(zip(drawn.itertuples(), targets, strict=True))):
        strength = np.sqrt(abs(edge.score) / largest)
        line = FancyArrowPatch(
            places[edge.sender],
            places[target],
            arrowstyle="-",
            connectionstyle=f"arc3,rad={0.12 if edge.receiver[0] in 'qm' else -0.12}",
            color=_INPUTS.get(edge.receiver.partition(":")[0], GREY),
            linewidth=0.2 + 3.5 * strength,
            alpha=0.25 + 0.65 * strength,
        )
        axes.add_patch(line)
    for name, place in places.items():
        box = {"boxstyle": "round", "fc": "white" if "head" in name else "#E5E5E5", "lw": 0.6}
        label = name.replace("head:", "").replace("mlp:", "MLP ")
        axes.text(*place, label, ha="center", va="center", fontsize=7.5, bbox=box)
    shown = f"The {len(drawn)} strongest of its " if len(drawn) < len(connected) else "Its "
    axes.set_title(f"The circuit. {shown}{len(connected):,} edges, as thick as they are strong")
    axes.update_datalim(list(places.values()))
    axes.margins(0.1, 0.03)
    axes.set_axis_off()
    lines = [Line2D([], [], color=colour, label=f"To {name}") for name, colour in _INPUTS.items()]
    figure.legend(handles=lines, loc="outside lower center", ncols=len(lines))
    return figure, drawn


def _places(nodes: set[str]) -> dict[str, tuple[float, float]]:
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


@styled
def faithfulness(curve: pd.DataFrame, is_held_out: bool) -> tuple[Figure, pd.DataFrame]:
    figure, axes = canvas()
    for kind, label, colour in (
        ("strongest", "Strongest edges", PURPLE),
        ("random", "Random circuits", GREY),
    ):
        if len(rows := curve[curve["kind"] == kind]):
            axes.plot(rows["size"], rows["value"], color=colour, marker="o", label=label)
            axes.fill_between(
                rows["size"], rows["low"], rows["high"], color=colour, alpha=0.15, lw=0
            )
    axes.axhline(1, color="black", linestyle="--", linewidth=0.8, label="Whole model")
    axes.set(
        xscale="log",
        xlabel="Edges kept, before those on no path are dropped",
        ylabel="Faithfulness",
    )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    which = "that chose no edge" if is_held_out else "that also chose the edges"
    axes.set_title(f"Faithfulness on {curve['n'].iloc[0]:,} examples {which}")
    axes.legend()
    return figure, curve
