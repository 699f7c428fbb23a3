"""Put the views, the styles, the scripts and the charting library in one HTML file."""

import base64
import json
import math
from importlib.metadata import version
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from mutatis.figures.charts import Chart, Row, Series
from mutatis.report.comparisons import grouped, prominence, sentence
from mutatis.report.contents import Contents
from mutatis.report.pairs import pairs_view
from mutatis.report.rankings import Ranking
from mutatis.results.catalogue import entry_of

MOST_FIGURE_BYTES = 20_000_000

_ASSETS = jinja2.Environment(
    loader=jinja2.PackageLoader("mutatis.report", "assets"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def render(contents: Contents) -> str:
    found, rows = contents.found, contents.comparisons
    data = {
        "headlines": [
            {"runs": row.runs, "sentence": sentence(row)}
            for row in sorted(rows, key=prominence, reverse=True)
        ],
        "charts": {key: _named(charts, contents) for key, charts in contents.charts.items()},
        "pairs": pairs_view(rows, found),
        "analyses": {run.job: entry_of(run.job, run.headline)._asdict() for run in found.runs},
        "runs": _runs(contents),
    }
    page = _ASSETS.get_template("page.html").render(
        headline=contents.headline,
        panels=grouped(rows, lambda row: row.panel),
        run_count=len(found.runs),
        has_balanced=any("balanced" in row.scores for row in rows),
        has_sample=any(run.labels.get("corpus") == "sample" for run in found.runs),
        problems=list(dict.fromkeys(found.problems)),
        version=version("mutatis"),
        # No "<" survives, so no text can close the script that holds it.
        data=json.dumps(_plain(data), separators=(",", ":"), ensure_ascii=False).replace(
            "<", "\\u003c"
        ),
        plotly=get_plotlyjs(),
    )
    return page.encode(errors="replace").decode()  # a folder's name may not be valid Unicode


def _named(charts: list[Chart], contents: Contents) -> list[dict[str, Any]]:
    return [vars(chart) | {"name": contents.names[chart]} for chart in charts]


def _runs(contents: Contents) -> list[dict[str, Any]]:
    """Their figures are embedded until the page is full."""
    room, runs = MOST_FIGURE_BYTES, []
    for view in contents.views:
        figures = []
        for path in view.figures:
            svg = base64.b64encode(path.read_bytes()).decode() if room > 0 else ""
            figures.append({"file": path.name, "name": contents.names[path], "svg": svg})
            room -= len(svg)
        runs.append(view.facts() | {"charts": _named(view.charts, contents), "figures": figures})
    return runs


def _plain(value: Any) -> Any:
    """As JSON, which has no NaN. Points are many, so they go without their keys."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Series | Row | Ranking):
        value = vars(value) if isinstance(value, Series) else value._asdict()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
