"""Which direction steers best, and at which layers a feature is read and used."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from mutatis.figures.charts import Chart, Point, Row, Series
from mutatis.figures.steering import NAMES
from mutatis.figures.style import COLOUR_OF, GREY
from mutatis.report.comparisons import grouped
from mutatis.report.mediation import around
from mutatis.report.rankings import Cells, Ranking, point, selected, written
from mutatis.report.runs import Run

_FLIPPED = "Share of right answers flipped"
_LAYER = "Layer (0 is the embedding)"
_NO_DIRECTIONS = ("full", "leace", "causal_minus_correlational")


def steering_rankings(run: Run) -> list[Ranking]:
    rows = [(_name(row), *point(0, row)[1:]) for row in _directions(run, "flip_rate")]
    quantity = f"{_FLIPPED}, of {run.metrics.get('all/n_right')}"
    return [Ranking("Best direction", quantity, rows, len(rows))] if rows else []


def steering_charts(run: Run, subject: str) -> Iterator[Chart]:
    if not (ranked := _directions(run, "flip_rate")):
        return
    tests = f"{run.metrics['all/n']} tests"
    right = f"the {run.metrics['all/n_right']} of {tests} that the model had right"
    for title, quantity, rows, among in (
        ("Directions by the answers that they flip", _FLIPPED, ranked, right),
        ("Directions by how far they steer", "Shift in log-odds", _directions(run, "shift"), tests),
    ):
        yield Chart(
            "dots",
            title,
            subject,
            quantity,
            "Direction",
            [Series("Mean over layers", [point(*each) for each in enumerate(rows)], marker="o")],
            [run.name],
            f"mean over layers, on {among}",
            rows=[Row(_name(row), colour=COLOUR_OF.get(row["edit"], GREY)) for row in rows],
        )

    probes = grouped(_by_layer(run, "probe_accuracy"), lambda row: row["edit"])
    series = [
        Series(_name(rows[0]), [point(r["layer"], r) for r in rows], COLOUR_OF[rows[0]["edit"]], m)
        for rows, m in zip(sorted(probes, key=lambda rows: rows[0]["edit"]), cycle("Ds"))
    ]
    series.append(Series("Chance", [Point(each.at, 0.5) for each in series[0].points], dash="--"))
    yield Chart(
        "curves", "What a probe reads", subject, "Accuracy", _LAYER, series, [run.name], tests
    )

    # As curves, the directions that do little would hide each other.
    flips = _by_layer(run, "flip_rate")
    layers = sorted({row["layer"] for row in flips})
    lines = [
        Series(
            NAMES.get(edit, edit),
            [point(layers.index(row["layer"]), row) for row in flips if row["edit"] == edit],
        )
        for edit in [*(row["edit"] for row in reversed(ranked)), "full"]
    ]
    yield Chart(
        "map",
        "What the model uses",
        subject,
        _FLIPPED,
        _LAYER,
        lines,
        [run.name],
        f"on {right}",
        columns=list(map(written, layers)),
        across="Focus moved by",
        limits=(0, around(0, lines)[1]),
    )


def _name(row: Cells) -> str:
    return NAMES.get(row["edit"]) or str(row["edit"])


def _by_layer(run: Run, quantity: str) -> list[dict]:
    rows = selected(run, "layers", {"quantity": quantity})
    return [row for row in rows if row["edit"] in NAMES]


def _directions(run: Run, quantity: str) -> list[Cells]:
    """The best first. The shift breaks a tie, as when no direction flips anything."""
    rows = run.rows("means") if run.has("tables/reading_and_use.csv") else []
    shifts = {row["edit"]: row["value"] for row in rows if row["quantity"] == "shift"}
    rows = [r for r in rows if r["quantity"] == quantity and r["edit"] not in _NO_DIRECTIONS]
    return sorted(rows, key=lambda row: (-np.nan_to_num(row["value"]), -shifts[row["edit"]]))
