"""Charts of probes: Figure 8 of Amini et al., and the same accuracies by layer."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from mutatis.figures.charts import Chart, Point, Row, Series
from mutatis.figures.style import COLOUR_OF, ORANGE
from mutatis.report.comparisons import Comparison, grouped
from mutatis.report.names import joined

TITLE = "Correlational against causal probes"
_PROBES = (
    ("correlational", "original", ORANGE, "o"),
    ("correlational", "augmented", COLOUR_OF["correlational"], "s"),
    ("causal", "augmented", COLOUR_OF["causal"], "D"),
)
_MAJORITIES: dict[str, Any] = {"original": ":", "augmented": "--"}


def comparison_charts(rows: Sequence[Comparison]) -> list[Chart]:
    limits = _limits(rows)
    return [
        Chart(
            "dots",
            TITLE,
            panel[0].panel,
            "Accuracy",
            "Probe",
            _series(list(enumerate(panel))),
            detail=_size(panel),
            rows=[Row(row.label, row.place.capitalize(), runs=row.runs) for row in panel],
            limits=limits,
        )
        for panel in grouped(rows, lambda row: row.panel)
    ]


def layer_charts(curves: Sequence[Sequence[Comparison]]) -> list[Chart]:
    limits = _limits(row for curve in curves for row in curve)
    return [
        Chart(
            "curves",
            "Probes by layer",
            joined(curve[0].label, curve[0].place, curve[0].panel),
            "Accuracy",
            "Layer (0 is the embedding)",
            _series([(row.layer, row) for row in curve]),
            list(dict.fromkeys(name for row in curve for name in row.runs)),
            limits=limits,
        )
        for curve in curves
    ]


def comparison_table(rows: Sequence[Comparison]) -> pd.DataFrame:
    """One line for each probe and test set, with all that it depends on."""
    return pd.DataFrame(
        {"panel": row.panel, "place": row.place, "label": row.label, "kind": kind, "test_set": name}
        | test._asdict()
        | dict(row.setup.values)
        | {"layer": row.layer, "run": score.run.name, "command": score.run.command}
        for row in rows
        for kind, score in row.scores.items()
        for name, test in score.tests.items()
    )


def accuracies(
    placed: Iterable[tuple[int, Comparison]], kind: str, test_set: str = "augmented"
) -> list[Point]:
    scored = ((at, row.scores[kind].tests[test_set]) for at, row in placed if kind in row.scores)
    return [Point(at, test.value, test.low, test.high) for at, test in scored]


def _series(placed: Sequence[tuple[int, Comparison]]) -> list[Series]:
    series = [
        Series(f"{kind.capitalize()} probe, {test} test set", accuracies(placed, kind, test), *look)  # type: ignore[arg-type]
        for kind, test, *look in _PROBES
    ]
    for test, dash in _MAJORITIES.items():
        points = [Point(at, row.any_score.tests[test].majority) for at, row in placed]
        series.append(Series(f"Majority class, {test}", points, dash=dash))
    return [each for each in series if each.points]


def _limits(rows: Iterable[Comparison]) -> tuple[float, float]:
    """One range for all the charts of a section, so that they can be compared by eye."""
    tests = (s.tests[name] for row in rows for s in row.scores.values() for name in _MAJORITIES)
    return min([0.45, *(test.low - 0.02 for test in tests)]), 1.015


def _size(panel: Sequence[Comparison]) -> str:
    counts = (row.any_score.run.metrics.get("pairs/test") for row in panel)
    sizes = sorted(count for count in counts if isinstance(count, int))
    ends = dict.fromkeys(f"{count:,}" for count in sizes[:1] + sizes[-1:])
    return f"{' to '.join(ends)} test pairs" if ends else ""
