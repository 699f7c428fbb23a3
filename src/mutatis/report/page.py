"""Put the views, the styles, the scripts and the charting library in one HTML file."""

import json
import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from mutatis.figures.comparison import SERIES
from mutatis.figures.style import COLOURS
from mutatis.report.analyses import run_views
from mutatis.report.catalogue import entry_of
from mutatis.report.comparisons import (
    Comparison,
    Score,
    grouped,
    headline_comparisons,
    layer_curves,
    prominence,
    sentence,
)
from mutatis.report.probes import comparison_view, curve_view, pairs_view
from mutatis.report.runs import Collection

_ASSETS = jinja2.Environment(
    loader=jinja2.PackageLoader("mutatis.report", "assets"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def headline(rows: Sequence[Comparison]) -> str:
    return sentence(max(rows, key=prominence)) if rows else ""


def render(found: Collection, scores: Sequence[Score]) -> str:
    rows = headline_comparisons(scores)
    comparisons = [comparison_view(row) | {"index": index} for index, row in enumerate(rows)]
    runs = run_views(found)
    data = {
        "series": [series._asdict() for series in SERIES],
        "colours": COLOURS,
        "comparisons": comparisons,
        "curves": [curve_view(curve) for curve in layer_curves(scores)],
        "pairs": pairs_view(rows, found),
        "analyses": {run.job: entry_of(run.job, run.headline)._asdict() for run in found.runs},
        "runs": runs,
    }
    page = _ASSETS.get_template("page.html").render(
        headline=headline(rows),
        panels=grouped(comparisons, lambda view: view["panel"]),
        runs=runs,
        has_balanced=any("balanced" in row.scores for row in rows),
        has_sample=any(run.labels.get("corpus") == "sample" for run in found.runs),
        problems=list(dict.fromkeys(found.problems)),
        version=version("mutatis"),
        # No "<" survives, so no text can close the script that holds it.
        data=json.dumps(_finite(data), separators=(",", ":"), ensure_ascii=False).replace(
            "<", "\\u003c"
        ),
        plotly=get_plotlyjs(),
    )
    return page.encode(errors="replace").decode()  # a folder's name may not be valid Unicode


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
