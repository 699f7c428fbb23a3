"""Treatment effects on masked predictions: Table 2 and Figure 6 of Amini et al."""

import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Row,
    Series,
    one_line,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import BLUE, COLOUR_OF, ORANGE

_DIVERGENCES = {"symmetric_kl": "Symmetric KL", "js": "Jensen–Shannon"}


@charted
def divergence_bars(rows: pd.DataFrame, title: str) -> Described:
    """`rows` has `position`, `added`, `divergence`, `value`, `low` and `high`."""
    charts = []
    for divergence, name in _DIVERGENCES.items():
        own = rows[rows["divergence"] == divergence]
        names = [Row(r.added, f"Masked {r.position}", COLOUR_OF[r.added]) for r in own.itertuples()]
        series = [Series(name, points(range(len(own)), own), marker="o")]
        axes = f"{name} (nats)", "Vector added"
        charts.append(Chart("dots", name, one_line(title), *axes, series, rows=names))
    return charts, rows


@charted
def adjective_effects(rows: pd.DataFrame, values: tuple[str, str], title: str) -> Described:
    """`rows` has `adjective`, `single_token`, `value`, `low` and `high`."""
    rows = rows.sort_values("value", ascending=False, ignore_index=True)
    kinds = ((True, "Every form is one token", BLUE, "o"), (False, "Several subwords", ORANGE, "s"))
    series = [
        Series(name, points(own.index, own), colour, marker)
        for is_single, name, colour, marker in kinds
        if len(own := rows[rows["single_token"] == is_single])
    ]
    quantity = f"ln p(adjective | {values[0]}) − ln p(adjective | {values[1]})"
    names = [Row(name) for name in rows["adjective"]]
    return [
        Chart("dots", "Adjectives", one_line(title), quantity, "Adjective", series, rows=names)
    ], rows
