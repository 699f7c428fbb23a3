"""Which direction steers best."""

import numpy as np

from mutatis.figures.steering import NAMES
from mutatis.report.rankings import Cells, Ranking, point
from mutatis.report.runs import Run

_FLIPPED = "Share of right answers flipped"
_NO_DIRECTIONS = ("full", "leace", "causal_minus_correlational")


def steering_rankings(run: Run) -> list[Ranking]:
    rows = [(_name(row), *point(0, row)[1:]) for row in _directions(run, "flip_rate")]
    quantity = f"{_FLIPPED}, of {run.metrics.get('all/n_right')}"
    return [Ranking("Best direction", quantity, rows, len(rows))] if rows else []


def _name(row: Cells) -> str:
    return NAMES.get(row["edit"]) or str(row["edit"])


def _directions(run: Run, quantity: str) -> list[Cells]:
    """The best first. The shift breaks a tie, as when no direction flips anything."""
    rows = run.rows("means") if run.has("tables/reading_and_use.csv") else []
    shifts = {row["edit"]: row["value"] for row in rows if row["quantity"] == "shift"}
    rows = [r for r in rows if r["quantity"] == quantity and r["edit"] not in _NO_DIRECTIONS]
    return sorted(rows, key=lambda row: (-np.nan_to_num(row["value"]), -shifts[row["edit"]]))
