"""What the report shows of any run: its metrics, figures and command, and a chart if it has one."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mutatis.report.catalogue import CATALOGUE, entry_of
from mutatis.report.comparisons import grouped
from mutatis.report.names import corpus_name, joined, model_name, qualifiers
from mutatis.report.runs import Collection, Run

MOST_FIGURE_BYTES = 20_000_000

_TITLE = ("kind", "probe", "model", "feature", "position", "corpus", "prompts")
# The title has these, or they change no result.
_NOT_SETTINGS = {*_TITLE, "name", "data", "files", "weights", "pairs", "memory_mb", "resume"}
_PNG = b"\x89PNG\r\n\x1a\n"


def run_views(found: Collection) -> list[dict[str, Any]]:
    """Figures are embedded until the page is full; a probe's come last, as Figure 8 has them."""
    order = {job: rank for rank, job in enumerate(CATALOGUE)}
    runs = sorted(found.runs, key=lambda run: order.get(run.job, -1))
    room, views = MOST_FIGURE_BYTES, []
    for run, title in zip(runs, _titles(runs), strict=True):
        view = _plain_view(run, title)
        for file in run.files:
            if file.startswith("figures/") and file.endswith(".png"):
                with found.noting_damage(run.name, file, run.command):
                    image = _image(run, file) if room > 0 else None
                    view["figures"].append({"file": file, "image": image})
                    room -= len(image or "")
        if view["section"] != "probes":
            with found.noting_damage(run.name, "its tables", run.command):
                view["heads"] = _head_maps(run)
                view["use"] = _numbers(run.table("reading_and_use"), "role", "series")
                view["residual"] = _residual(run)
        views.append(view)
    return views


def _titles(runs: Sequence[Run]) -> list[str]:
    """Runs of one analysis share a table, so each states every setting in which they differ."""
    names = [joined(*map(_facets(run).get, _TITLE)) for run in runs]
    tables = [
        (run.job, name if entry_of(run.job, run.headline).section == "probes" else None)
        for run, name in zip(runs, names, strict=True)
    ]
    titles = list(map(joined, names, qualifiers(tables, [_settings(run) for run in runs])))
    sources = [
        {key: run.facts[key] for key in ("files", "weights", "pairs")} | {"folder": run.name}
        for run in runs
    ]
    namesakes = [(run.job, title) for run, title in zip(runs, titles, strict=True)]
    return list(map(joined, titles, qualifiers(namesakes, sources)))


def _settings(run: Run) -> dict[str, Any]:
    """The labels come last, since they have what a setting such as layer=-1 turned out to be."""
    sections = [run.config.get(name) for name in ("analysis", "probe", "data")]
    settings = {key: v for each in sections if isinstance(each, dict) for key, v in each.items()}
    settings = {key: Path(v).name if _is_path(v) else v for key, v in settings.items()}
    settings |= run.facts | run.labels
    return {key: value for key, value in settings.items() if key not in _NOT_SETTINGS}


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and Path(value).is_absolute()


def _facets(run: Run) -> dict[str, str]:
    named = {"model": model_name, "corpus": corpus_name}
    return {key: named.get(key, str)(run.labels[key]) for key in _TITLE if key in run.labels}


def _plain_view(run: Run, title: str) -> dict[str, Any]:
    return {
        "name": run.name,
        "job": run.job,
        "section": entry_of(run.job, run.headline).section,
        "title": title,
        "facets": _facets(run),
        "metric": str(run.labels.get("metric", "")).replace("_", " "),
        "finding": run.finding,
        "warnings": run.warnings,
        "commands": [run.command],
        "metrics": _metric_rows(run.metrics),
        "figures": [],
    }


def _metric_rows(metrics: dict[str, Any]) -> list[list[str]]:
    """Each metric with its interval, as text. A corrected value leads, since the bounds are its."""
    parts = {f"{key}_{end}" for key in metrics for end in ("low", "high", "corrected")}
    return [
        [
            key,
            f"{_shown(metrics[f'{key}_corrected'])} (sample: {_shown(value)})"
            if f"{key}_corrected" in metrics
            else _shown(value),
            " to ".join(_shown(metrics[k]) for k in (f"{key}_low", f"{key}_high") if k in metrics),
        ]
        for key, value in metrics.items()
        if key not in parts
    ]


def _shown(value: Any) -> str:
    if not isinstance(value, float):
        return "undefined" if value is None else str(value)
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.3g}"


def _image(run: Run, file: str) -> str:
    content = (run.folder / file).read_bytes()
    if not content.startswith(_PNG) or b"IEND" not in content[-12:]:
        raise ValueError("it is not a whole PNG")
    return "data:image/png;base64," + base64.b64encode(content).decode()


def _head_maps(run: Run) -> list[dict[str, Any]]:
    heads = _numbers(run.table("heads"), "subset")
    layers = _numbers(run.table("layers"), "subset") if heads else []
    maps = []
    for rows in grouped(heads, lambda row: row.get("subset", "all")):
        subset = rows[0].get("subset", "all")
        for effect in ("nie", "nde"):
            keys = (effect, f"{effect}_low", f"{effect}_high")
            if effect not in rows[0]:
                continue
            whole = [row for row in layers if row.get("subset", "all") == subset and effect in row]
            maps.append(
                {
                    "subset": subset,
                    "effect": effect,
                    "n": run.metrics.get(f"{subset}/n"),
                    "heads": [[int(r["layer"]), int(r["head"]), *map(r.get, keys)] for r in rows],
                    "layers": [[int(row["layer"]), *map(row.get, keys)] for row in whole],
                }
            )
    return maps


def _residual(run: Run) -> dict[str, Any] | None:
    rows = _numbers(run.table("residual"), "subset", "position")
    points = [row for row in rows if row["subset"] == "all"]
    return {"points": points, "te": float(run.metrics["traced/all/te"])} if points else None


def _numbers(rows: list[dict[str, Any]], *text: str) -> list[dict[str, Any]]:
    """The `text` columns and the numeric ones, to the digits that a chart can use."""
    return [
        {
            key: str(value) if key in text else float(f"{value:.5g}")
            for key, value in row.items()
            if key in text or isinstance(value, float)
        }
        for row in rows
    ]
