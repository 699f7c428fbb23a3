"""What exchanging a coordinate does, by method, layer and region."""

from itertools import cycle

import pandas as pd

from mutatis.figures import steering
from mutatis.figures.charts import Chart, Row, Series, lines_of_map, points
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import BLACK, COLOUR_OF, GREY, MARKERS

NAMES = steering.NAMES | {"mean": "mean difference", "probe": "probe", "pca": "first component"}
_COLOURED_AS = {"mean": "paired", "probe": "causal", "pca": "pc1"}
_ODDS = "Rise in log-odds"


@charted
def methods(rows: pd.DataFrame, title: str) -> Described:
    """Rows of `method`, `quantity`, `value`, `low` and `high`."""
    order = list(rows["method"].unique())  # not by size: the intervals allow for no such choice
    names = [Row(NAMES[method]) for method in order]

    def chart(heading: str, axis: str, shown: dict[str, tuple[str, str]]) -> Chart:
        series = [
            Series(name, points(map(order.index, own["method"]), own), colour, "o")
            for quantity, (name, colour) in shown.items()
            if len(own := rows[rows["quantity"] == quantity])
        ]
        detail = "each layer’s best region, as a mean over layers"
        return Chart("dots", heading, title, axis, "Method", series, detail=detail, rows=names)

    odds = {"odds": ("The task", BLACK), "control_odds": ("The control", GREY)}
    return [
        chart("Each method’s odds", _ODDS, odds),
        chart("Each method’s accuracy", "Interchange accuracy", {"iia": ("The task", BLACK)}),
    ], rows


@charted
def layers(rows: pd.DataFrame, title: str) -> Described:
    series = [
        Series(
            NAMES[str(method)],
            points(own["layer"], own),
            COLOUR_OF[_COLOURED_AS.get(str(method), str(method))],
            marker,
            "--" if method in ("full", "random") else "-",
        )
        for (method, own), marker in zip(rows.groupby("method", sort=False), cycle(MARKERS))
    ]
    detail = "at the region that is best on other examples"
    return [Chart("curves", "Odds by layer", title, _ODDS, "Layer", series, detail=detail)], rows


@charted
def odds_map(cells: pd.DataFrame, title: str, span: float) -> Described:
    """One method's cells. All methods share the `span` of the colours."""
    chart = Chart(
        "map",
        f"Odds by layer and region: {NAMES[cells['method'].iloc[0]]}",
        title,
        _ODDS,
        "Region",
        lines_of_map(cells, "position"),
        columns=list(cells.drop_duplicates("position")["region"]),
        across="Layer",
        limits=(-(span or 1), span or 1),
    )
    return [chart], cells
