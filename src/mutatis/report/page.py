"""Put the views, the styles, the scripts and the charting library in one HTML file."""

import base64
import json
from importlib.metadata import version
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from mutatis.figures.charts import Chart
from mutatis.report.analyses import Picture
from mutatis.report.comparisons import grouped, has_one_difference, prominence, sentence
from mutatis.report.contents import Contents
from mutatis.report.pairs import pairs_view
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
    is_alone = has_one_difference(rows)
    data = {
        "headlines": [
            {"runs": row.runs, "sentence": sentence(row, is_alone)}
            for row in sorted(rows, key=prominence, reverse=True)
        ],
        "charts": {
            key: [_named(each, contents) for each in charts]
            for key, charts in contents.charts.items()
        },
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
        data=json.dumps(data, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
    )
    return page.encode(errors="replace").decode()  # a folder's name may not be valid Unicode


def _named(chart: Chart, contents: Contents) -> dict[str, Any]:
    return chart.to_json() | {"name": contents.names[chart]}


def _runs(contents: Contents) -> list[dict[str, Any]]:
    """Their figures are embedded until the page is full: every run's first, then its second."""
    runs: list[dict[str, Any]] = [
        view.facts() | {"charts": [], "figures": [], "left_out": 0} for view in contents.views
    ]
    queue: list[tuple[int, dict[str, Any], Chart | Picture]] = []
    for view, run in zip(contents.views, runs, strict=True):
        items: list[Chart | Picture] = [*view.charts, *view.pictures]
        queue += [(rank, run, item) for rank, item in enumerate(items)]
    room = MOST_FIGURE_BYTES
    for _, run, item in sorted(queue, key=lambda each: each[0]):
        if room <= 0:
            run["left_out"] += 1
        elif isinstance(item, Chart):
            run["charts"].append(record := _named(item, contents))
            room -= len(json.dumps(record))
        else:
            svg = base64.b64encode(item.svg.read_bytes()).decode()
            run["figures"].append({"file": item.svg.name, "name": contents.names[item], "svg": svg})
            room -= len(svg)
    return runs
