"""The rows of a run's table that its `headline` asks for, and the strongest of them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mutatis.figures.charts import Point
from mutatis.report.runs import Run
from mutatis.results.catalogue import entry_of

MOST_RANKED = 30

Cells = Mapping[str, Any]


class Ranking(NamedTuple):
    title: str
    quantity: str
    rows: Sequence[tuple[str, float, float, float]]  # a name, its value and the bounds
    total: int  # before the cut

    def to_json(self) -> dict[str, Any]:
        rows = [
            [name, *(x if math.isfinite(x) else None for x in rest)] for name, *rest in self.rows
        ]
        return self._asdict() | {"rows": rows}


def selected(run: Run, table: str, where: Mapping[str, Any] = {}) -> list[dict[str, Any]]:
    """Of a table with subsets, the rows for all the examples, unless `where` names another."""
    wanted = {"subset": "all", **where}
    return [row for row in run.rows(table) if all(row.get(k, v) == v for k, v in wanted.items())]


def point(at: float, row: Cells, value: str = "value") -> Point:
    """A column's bounds are named after it, or are the table's `low` and `high`."""
    bounds = (row.get(f"{value}_{end}", row.get(end, math.nan)) for end in ("low", "high"))
    return Point(float(at), float(row[value]), *map(float, bounds))


def written(cell: Any) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def rankings(run: Run) -> list[Ranking]:
    """By the table's own `rank`, or else by size: a head that works against the effect matters as
    much as one that adds."""
    found = []
    for title, asked in entry_of(run.job, run.headline).rankings.items():
        value, cells = (
            asked.get("value", "value"),
            selected(run, asked["table"], asked.get("where", {})),
        )
        cells.sort(key=lambda row: row.get("rank", -abs(np.nan_to_num(row[value]))))
        rows = [(_name(asked["name"], row), *point(0, row, value)[1:]) for row in cells]
        if run.provenance.get("first_format") == 1:  # its intervals do not allow for the choice
            rows = [(name, value, math.nan, math.nan) for name, value, *_ in rows]
        if rows := [row for row in rows if math.isfinite(row[1])]:
            quantity = in_metric(asked.get("quantity", "Indirect effect"), run)
            found.append(Ranking(title, quantity, rows[:MOST_RANKED], len(rows)))
    return found


def in_metric(quantity: str, run: Run) -> str:
    return f"{quantity} ({run.metric})" if run.metric else quantity


def _name(pattern: str, row: Cells) -> str:
    return re.sub(r"\{(\w+)\}", lambda column: written(row[column[1]]), pattern)
