"""Figures of head effects. Each table has a `subset` column, and each subset gets its panels."""

import numpy as np
import pandas as pd

from mutatis.figures.charts import (
    Chart,
    Row,
    Series,
    around,
    level,
    line,
    lines_of_map,
    points,
)
from mutatis.figures.drawing import Described, charted
from mutatis.figures.style import (
    BLUE,
    COLOUR_OF,
    VERMILION,
)
from mutatis.figures.totals import subset_title

_NAMES = {"nie": "Indirect effect", "nde": "Direct effect"}
_MOST_POINTS = 5000
_EXTREMES = 100  # points that are drawn however many there are


@charted
def head_maps(heads: pd.DataFrame, layers: pd.DataFrame, effect: str = "nie") -> Described:
    """A heat map of single heads, beside a curve of whole layers."""
    charts, name = [], _NAMES[effect]
    for subset, rows in heads.groupby("subset", sort=False):
        lines, detail = lines_of_map(rows, "head", effect), subset_title(subset)
        # Most heads' direct effect is the total effect, so that is where the colour is neutral.
        centre = float(rows[effect].median()) if effect == "nde" else 0
        charts.append(
            Chart(
                "map",
                f"{name} of each head",
                "",
                name,
                "Head",
                lines,
                detail=detail,
                columns=[str(head) for head in range(len(lines[0].points))],
                across="Layer",
                limits=around(centre, lines),
            )
        )
        whole = layers[layers["subset"] == subset]
        curve = points(whole["layer"], whole, effect)
        series = [Series("A layer’s heads together", curve, COLOUR_OF[effect], "o")]
        charts.append(
            Chart("curves", f"{name} of each layer", "", name, "Layer", series, detail=detail)
        )
    return charts, heads


@charted
def top_heads(heads: pd.DataFrame, totals: pd.DataFrame) -> Described:
    """Each head's indirect and direct effect, to compare with the total effect."""
    charts = []
    for subset, rows in heads.groupby("subset", sort=False):
        places = range(len(rows))
        total = totals[(totals["subset"] == subset) & (totals["quantity"] == "te")]["value"].item()
        series = [
            Series("Indirect", points(places, rows, "nie"), COLOUR_OF["nie"], "o"),
            level("Total", total, places, COLOUR_OF["te"]),
        ]
        if "nde" in rows:
            series.insert(1, Series("Direct", points(places, rows, "nde"), COLOUR_OF["nde"], "s"))
        chart = Chart(
            "dots",
            "The strongest heads",
            f"with the share of resamples that put each in the top {len(rows)}",
            "Mean effect",
            "Layer.head",
            series,
            detail=subset_title(subset),
            rows=[Row(f"{r.layer}.{r.head} ({r.stability:.0%})") for r in rows.itertuples()],
        )
        charts.append(chart)
    return charts, heads


@charted
def no_interaction(points: pd.DataFrame, fit: pd.DataFrame) -> Described:
    """TE - NDE against NIE, a point for each head of each example."""
    sample = points.sample(min(len(points), _MOST_POINTS), random_state=0)
    shown = points.loc[sample.index.union(points["nie"].abs().nlargest(_EXTREMES).index)]
    charts = []
    for subset, rows in shown.groupby("subset", sort=False):
        found = fit[fit["subset"] == subset].set_index("quantity")["value"]
        ends = np.array([rows["nie"].min(), rows["nie"].max()])
        series = [
            Series("A head on an example", line(rows["nie"], rows["te_minus_nde"]), BLUE, ".", ""),
            Series("No interaction", line(ends, ends), dash="--"),
            Series("Fit", line(ends, found["intercept"] + found["slope"] * ends), VERMILION),
        ]
        title = "Whether direct and indirect effects add up"
        subject = f"{len(shown):,} of {len(points):,} points, with the most extreme"
        detail = f"{subset_title(subset)}: slope {found['slope']:.2f}, R² {found['r2']:.2f}"
        subject = subject if len(shown) < len(points) else ""
        charts.append(Chart("curves", title, subject, "TE − NDE", "NIE", series, detail=detail))
    return charts, shown


@charted
def attention(weights: pd.DataFrame) -> Described:
    """Rows of `text`, `head`, `position`, `token`, `query` and `attention`."""
    charts = []
    for name, rows in weights.groupby("text", sort=False):
        heads = list(rows.groupby("head", sort=False))
        tokens = heads[0][1]
        chart = Chart(
            "map",
            "Where the strongest heads look",
            "",
            "Share of attention",
            "Token",
            [Series(str(head), line(range(len(own)), own["attention"])) for head, own in heads],
            detail=f"From “{tokens.loc[tokens['query'], 'token'].item()}”, in the {name}",
            columns=[str(token) for token in tokens["token"]],
            across="Head",
            limits=(0, float(weights["attention"].max()) or 1),
        )
        charts.append(chart)
    return charts, weights
