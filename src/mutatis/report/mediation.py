"""Charts of where an effect travels: by head, by layer and by token."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from mutatis.figures.charts import Chart, Point, Series
from mutatis.figures.style import COLOUR_OF, GREY, MARKERS
from mutatis.report.comparisons import grouped
from mutatis.report.rankings import Cells, in_metric, point, selected, written
from mutatis.report.runs import Run

_EFFECTS = {"nie": "Indirect effect", "nde": "Direct effect"}
_SUBSETS = {"all": "examples", "filtered": "examples kept by the paper’s filter"}


def head_charts(run: Run, subject: str) -> Iterator[Chart]:
    subsets = grouped(run.rows("heads"), lambda row: row.get("subset"))
    for effect, name in _EFFECTS.items():
        for rows in (each for each in subsets if effect in each[0]):
            subset, quantity = rows[0].get("subset", "all"), in_metric(name, run)
            detail = f"{run.metrics.get(f'{subset}/n', 'all')} {_SUBSETS.get(subset, subset)}"
            ending = f", {subset}" * (subset != "all")
            lines = _by_layer(rows, "head", effect)
            # Most heads' direct effect is the total effect, so that is where the colour is neutral.
            centre = float(np.median([row[effect] for row in rows])) if effect == "nde" else 0
            yield Chart(
                "map",
                f"{name} of each head{ending}",
                subject,
                quantity,
                "Head",
                lines,
                [run.name],
                detail,
                columns=[str(head) for head in range(len(lines[0].points))],
                across="Layer",
                limits=around(centre, lines),
            )
            whole = selected(run, "layers", {"subset": subset})
            if whole and len(whole) != len(lines):
                raise ValueError("heads.csv and layers.csv do not have the same layers")
            if points := [point(row["layer"], row, effect) for row in whole if effect in row]:
                series = [Series("A layer’s heads together", points, COLOUR_OF[effect], "o")]
                title = f"{name} of each layer{ending}"
                yield Chart("curves", title, subject, quantity, "Layer", series, [run.name], detail)


def token_charts(run: Run, subject: str) -> Iterator[Chart]:
    if rows := run.rows("tokens"):
        lines = _by_layer(rows, "position", "value")
        tokens = {row["position"]: written(row["token"]) for row in rows}
        yield Chart(
            "map",
            "Indirect effect by layer and token",
            subject,
            in_metric(_EFFECTS["nie"], run),
            "Token (the commonest at its position)" if "prompts" in run.labels else "Role",
            lines,
            [run.name],
            f"{run.labels.get('site', 'residual')}, {run.metrics['all/n']} examples",
            columns=[tokens[position] for position in sorted(tokens)],
            across="Layer",
            limits=around(0, lines),
        )


def residual_charts(run: Run, subject: str) -> Iterator[Chart]:
    if rows := selected(run, "residual"):
        curves = grouped(rows, lambda row: row["position"])
        series = [
            Series(
                f"Patched at the {curve[0]['position']}",
                [point(row["layer"], row) for row in curve],
                COLOUR_OF.get(curve[0]["position"], GREY),
                marker,
            )
            for curve, marker in zip(curves, cycle(MARKERS))
        ]
        total = [Point(each.at, float(run.metrics["traced/all/te"])) for each in series[0].points]
        yield Chart(
            "curves",
            "Indirect effect of the residual stream",
            subject,
            in_metric(_EFFECTS["nie"], run),
            "Layer (0 is the embedding)",
            [*series, Series("Total effect", total, COLOUR_OF["te"], dash="--")],
            [run.name],
            f"{rows[0]['n']:,.0f} examples",
        )


def around(centre: float, lines: Sequence[Series]) -> tuple[float, float]:
    """The limits of a map's colours."""
    distances = [abs(each.value - centre) for line in lines for each in line.points]
    span = float(np.nan_to_num(distances).max()) or 1
    return centre - span, centre + span


def _by_layer(rows: Sequence[Cells], column: str, value: str) -> list[Series]:
    places = {place: index for index, place in enumerate(sorted({row[column] for row in rows}))}
    layers = grouped(sorted(rows, key=lambda row: row["layer"]), lambda row: row["layer"])
    if any(len(layer) != len(places) for layer in layers):
        raise ValueError(f"a layer lacks a {column}")
    return [
        Series(written(layer[0]["layer"]), [point(places[r[column]], r, value) for r in layer])
        for layer in layers
    ]
