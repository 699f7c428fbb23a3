"""What the report shows of any run: its metrics, rankings, charts and stored figures."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from mutatis.figures.charts import Chart
from mutatis.report.names import joined, slug
from mutatis.report.rankings import Ranking, rankings
from mutatis.report.runs import Collection, Run
from mutatis.report.steering import steering_rankings
from mutatis.report.titles import facets_of, titles_of
from mutatis.results.catalogue import CATALOGUE, entry_of
from mutatis.results.setups import digest

_PNG = b"\x89PNG\r\n\x1a\n"


class Picture(NamedTuple):
    """A run's figure that has no charts."""

    run: Run
    name: str

    @property
    def svg(self) -> Path:
        return self.run.folder / "figures" / f"{self.name}.svg"


@dataclass
class RunView:
    run: Run
    title: str
    rankings: list[Ranking] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    def facts(self) -> dict[str, Any]:
        run = self.run
        return {
            "name": run.name,
            "job": run.job,
            "section": entry_of(run.job, run.headline).section,
            "title": self.title,
            "facets": facets_of(run),
            "metric": run.metric,
            "finding": run.finding,
            "warnings": run.warnings,
            "command": run.command,
            "repeat": _repeat(run),
            "metrics": _metric_rows(run.metrics),
            "rankings": [ranking.to_json() for ranking in self.rankings],
        }


def run_views(found: Collection) -> list[RunView]:
    """In the order of the page, where a probe's come last."""
    order = {job: rank for rank, job in enumerate(CATALOGUE)}
    runs = sorted(found.runs, key=lambda run: order.get(run.job, -1))
    views = list(map(RunView, runs, titles_of(runs)))
    for run, view in zip(runs, views, strict=True):
        earlier = len(found.problems)
        for name in run.names("figures", ".png"):
            with found.noting_damage(run.name, f"its figure {name}"):
                _add_figure(view, name)
        if len(found.problems) > earlier:  # what spoilt a chart may spoil a ranking unseen
            continue
        with found.noting_damage(run.name, "its tables"):
            view.rankings = steering_rankings(run) + rankings(run)
    return views


def _add_figure(view: RunView, name: str) -> None:
    run = view.run
    charts = run.charts(name)
    for chart in charts:
        detail = joined(chart.subject, chart.detail)
        view.charts.append(replace(chart, subject=view.title, detail=detail, runs=[run.name]))
    if not charts and run.has(f"figures/{name}.png") and run.has(f"figures/{name}.svg"):
        _require_sound(picture := Picture(run, name))
        view.pictures.append(picture)


def _repeat(run: Run) -> str:
    """The recorded command would write over a folder: the run's own, or by now another's."""
    out = Path("reruns", f"{slug(run.name)}-{digest(bytes(run.folder))}")
    while out.exists():
        out = out.with_name(f"{slug(run.name)}-{digest(bytes(out))}")
    return shlex.join(["mutatis", "rerun", str(run.folder), "--out", str(out)])


def _metric_rows(metrics: dict[str, Any]) -> list[list[str]]:
    """Each metric with its interval, as text."""
    parts = {f"{key}_{end}" for key in metrics for end in ("low", "high", "sample")}
    return [
        [
            key,
            f"{_shown(value)} (sample: {_shown(metrics[f'{key}_sample'])})"
            if f"{key}_sample" in metrics
            else _shown(value),
            " to ".join(
                _shown(metrics[k])
                for k in (f"{key}_low", f"{key}_high")
                if metrics.get(k) is not None
            ),
        ]
        for key, value in metrics.items()
        if key not in parts
    ]


def _shown(value: Any) -> str:
    if not isinstance(value, float):
        return "undefined" if value is None else str(value)
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.3g}"


def _require_sound(picture: Picture) -> None:
    png = picture.svg.with_suffix(".png").read_bytes()
    if not png.startswith(_PNG) or b"IEND" not in png[-12:]:
        raise ValueError("it is not a whole PNG")
    if not picture.svg.read_bytes().rstrip().endswith(b"</svg>"):
        raise ValueError(f"{picture.svg.name} is not a whole SVG")
