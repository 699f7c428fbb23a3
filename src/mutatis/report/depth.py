"""Several models' curves in one chart, by relative depth, since they differ in their layers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mutatis.figures.charts import Chart, Point, Series
from mutatis.figures.style import MANY_COLOURS, MARKERS
from mutatis.report.comparisons import KINDS, Comparison, grouped
from mutatis.report.names import joined, qualifiers
from mutatis.report.probes import accuracies
from mutatis.report.rankings import in_metric, point, selected
from mutatis.report.runs import Collection, Run
from mutatis.report.titles import facets_of, settings_of
from mutatis.results.catalogue import entry_of

_DEPTH = "Relative depth (0 is the first layer measured, 1 the last)"


class _Curve(NamedTuple):
    title: str
    subject: str
    quantity: str
    label: str
    run: Run
    points: Sequence[Point]  # by layer

    @property
    def model(self) -> str:
        return facets_of(self.run).get("model", "")


def depth_charts(found: Collection, probes: Sequence[Sequence[Comparison]]) -> list[Chart]:
    curves = [*_probe_curves(probes), *_headline_curves(found)]
    groups = grouped((each for each in curves if len(each.points) > 1), lambda each: each[:3])
    groups = [group for group in groups if len({each.model for each in group}) > 1]
    models = sorted({each.model for group in groups for each in group}, key=str.casefold)
    return [Chart("curves", *group[0][:3], _DEPTH, _series(group, models)) for group in groups]


def _series(curves: Sequence[_Curve], models: Sequence[str]) -> list[Series]:
    """A model keeps its colour and its mark. Its other runs get other marks, and a dashed line."""
    series, seen = [], Counter[str]()
    for curve in sorted(curves, key=lambda each: each.label.casefold()):
        index, last = models.index(curve.model), max(each.at for each in curve.points)
        series.append(
            Series(
                curve.label,
                [each._replace(at=each.at / last) for each in curve.points],
                MANY_COLOURS[index % len(MANY_COLOURS)],
                MARKERS[(index + seen[curve.model]) % len(MARKERS)],
                "--" if seen[curve.model] else "-",
                [curve.run.name],
            )
        )
        seen[curve.model] += 1
    return series


def _probe_curves(curves: Sequence[Sequence[Comparison]]) -> Iterator[_Curve]:
    """Only a run at every layer tells how deep its model is."""
    for rows in curves:
        first = rows[0]
        subject = joined(first.panel, first.place, first.probe)
        for kind in reversed(KINDS):
            runs = {row.scores[kind].run for row in rows if kind in row.scores}
            if len(runs) == 1 and (run := runs.pop()).labels["layer"] == "all":
                points = accuracies(((row.layer, row) for row in rows), kind)
                title, quantity = f"{kind.capitalize()} probes", "Accuracy, augmented test set"
                yield _Curve(f"{title} across models", subject, quantity, first.label, run, points)


def _headline_curves(found: Collection) -> Iterator[_Curve]:
    runs = [run for run in found.runs if run.labels.get("layer", "all") == "all"]
    runs = [run for run in runs if entry_of(run.job, run.headline).curves]
    models = [facets_of(run).get("model") for run in runs]
    subjects = [joined(*(v for k, v in facets_of(run).items() if k != "model")) for run in runs]
    charts = [(run.job, subject, run.metric) for run, subject in zip(runs, subjects, strict=True)]
    settings = [settings_of(run) | {"files": run.setup["files"]} for run in runs]
    labels = list(map(joined, models, qualifiers(charts, settings)))
    namesakes = list(zip(charts, labels, strict=True))
    labels = list(map(joined, labels, qualifiers(namesakes, [{"folder": r.name} for r in runs])))
    for run, subject, label in zip(runs, subjects, labels, strict=True):
        with found.noting_damage(run.name, "its tables"):
            for title, asked in entry_of(run.job, run.headline).curves.items():
                rows = selected(run, "layers", asked.get("where", {}))
                points = [point(row["layer"], row, asked.get("value", "value")) for row in rows]
                quantity = in_metric(asked.get("quantity", "Indirect effect"), run)
                yield _Curve(f"{title} across models", subject, quantity, label, run, points)
