"""Causal minus correlational accuracy on the augmented test set, as `mutatis compare` gives it."""

import csv
import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mutatis.console import progress
from mutatis.effects.differences import Sample, paired_difference
from mutatis.effects.intervals import Interval
from mutatis.figures.charts import Chart, Point, Row, Series
from mutatis.figures.style import BLACK
from mutatis.report.comparisons import KINDS, Comparison, grouped
from mutatis.report.runs import Collection, Run
from mutatis.results.comparison_items import Items
from mutatis.results.setups import digest

_PREDICTIONS = "tables/predictions.csv"

Groups = dict[tuple[str, str], np.ndarray]
"""By test set, the sentence of each pair."""


def with_differences(rows: Sequence[Comparison], found: Collection) -> list[Comparison]:
    known: Groups = {}
    return [
        replace(row, difference=_difference(row, found, known))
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


def _difference(row: Comparison, found: Collection, known: Groups) -> Interval | None:
    runs = [row.scores[kind].run for kind in KINDS if kind in row.scores]
    samples = []
    for run in runs if len(runs) == len(KINDS) else ():
        if run.has(_PREDICTIONS) and run.has("examples.jsonl"):
            with found.noting_damage(run.name, "its predictions"):
                samples.append(_sample(run, known))
    if len(samples) < len(KINDS) or samples[0].groups is not samples[1].groups:  # other pairs
        return None
    return paired_difference(samples[0], samples[1])


def _sample(run: Run, known: Groups) -> Sample:
    """The runs of a grid share their test pairs, whose sentences are slow to find."""
    with open(run.folder / _PREDICTIONS, encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    cells = dict(zip(header, zip(*rows, strict=True), strict=True))
    right = np.equal(
        [cells["from"], cells["to"]], [cells["predicted"], cells["predicted_counterfactual"]]
    )
    if abs(right.mean() - (stated := run.metrics["test/augmented/accuracy"])) > 1e-5:
        raise ValueError(f"they give an accuracy of {right.mean():.6g}, not {stated:.6g}")
    key = run.setup["pairs"], digest(repr([cells["text"], cells["counterfactual"]]).encode())
    if key not in known:
        lines = (run.folder / "examples.jsonl").read_bytes().splitlines()
        known[key] = Items.of(map(json.loads, lines)).groups
    if len(known[key]) != len(rows):
        raise ValueError("examples.jsonl has other pairs")
    return Sample(right.mean(0), known[key], "rate")
