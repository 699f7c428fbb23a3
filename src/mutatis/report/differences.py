"""Causal minus correlational accuracy on the augmented test set, as `mutatis compare` gives it."""

from collections.abc import Sequence
from dataclasses import replace

from mutatis.console import progress
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval
from mutatis.figures.charts import Chart, Point, Row, Series
from mutatis.figures.style import BLACK
from mutatis.report.comparisons import KINDS, Comparison, grouped
from mutatis.report.runs import Collection
from mutatis.results.comparison import checked, difference

_KEY = "test/augmented/accuracy"


def with_differences(rows: Sequence[Comparison], found: Collection) -> list[Comparison]:
    return [
        replace(row, difference=_difference(row, found))
        for row in progress(rows, description="Comparing probes")
    ]


def difference_charts(rows: Sequence[Comparison]) -> list[Chart]:
    charts = []
    for panel in grouped((row for row in rows if row.difference), lambda row: row.panel):
        known = enumerate(row.difference for row in panel)
        points = [Point(at, each.value, each.low, each.high) for at, each in known if each]
        charts.append(
            Chart(
                "dots",
                "Causal minus correlational",
                panel[0].panel,
                "Difference in accuracy",
                "Probe",
                [Series("Causal minus correlational, augmented test set", points, BLACK, "o")],
                detail="paired by sentence",
                rows=[
                    Row(row.label, row.place.capitalize(), runs=row.runs[: len(KINDS)])
                    for row in panel
                ],
            )
        )
    return charts


def _difference(row: Comparison, found: Collection) -> Interval | None:
    runs = [row.scores[kind].run for kind in KINDS if kind in row.scores]
    both = []
    for run in runs if len(runs) == len(KINDS) else ():
        with found.noting_damage(run.name, "its predictions"):
            if quantity := run.quantities().get(_KEY):
                both.append(checked(_KEY, quantity, run.metrics))
    if len(both) < len(KINDS):
        return None
    with interval_of("causal minus correlational"):
        change = difference(both[0], both[1])
    return (
        Interval(change["difference"], change["low"], change["high"]) if change["paired"] else None
    )
