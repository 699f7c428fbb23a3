"""A run's folder: the one place that writes a Result."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from matplotlib.figure import Figure

from mutatis.corpus.jsonl import write_jsonl
from mutatis.figures.plot import Plot, images
from mutatis.files import write_bytes, write_text
from mutatis.results import items
from mutatis.results.arrays import write_arrays
from mutatis.results.ownership import replacing
from mutatis.results.record import Result
from mutatis.results.status import FORMAT_VERSION, write_status
from mutatis.results.tables import count_lines, write_csv


def write_result(
    folder: Path, result: Result, config: Mapping[str, Any] | None = None, command: str = ""
) -> None:
    command, tables = command or result.command, result.tables
    with replacing(folder, result.provenance.get("inputs", ())) as new:
        for name, table in {**tables, "skipped": result.frame("skipped")}.items():
            write_csv(new / f"tables/{name}.csv", table)
        for name, figure in result.figures.items():
            write_figure(new / "figures", name, figure)
        if result.arrays:
            write_arrays(new / "effects.npz", result.arrays)
        if result.by_item:
            write_arrays(new / items.FILE_NAME, items.as_arrays(result.quantities()))
        if result.examples:
            write_jsonl(new / "examples.jsonl", result.examples)
        for name, artifact in result.artifacts.items():
            artifact.write(new / name)
        settings = yaml.safe_dump(config or result.config, sort_keys=False, allow_unicode=True)
        write_text(new / "config.yaml", settings)
        _write_json(new / "provenance.json", {"version": FORMAT_VERSION, **result.provenance})
        _write_json(new / "metrics.json", result.flat_metrics())
        files = sorted(path.relative_to(new).as_posix() for path in new.rglob("*.*"))
        counted = [name for name in files if name.endswith((".csv", "examples.jsonl"))]
        shown = {f"figures/{k}": v.data for k, v in result.figures.items() if isinstance(v, Plot)}
        manifest = {
            "version": FORMAT_VERSION,
            "command": command,
            "labels": result.labels,
            "files": files,
            "lines": {name: count_lines(new / name) for name in counted},
            "finding": result.finding,
            "warnings": result.warnings,
            "headline": result.headline,
            "summary": json.loads(result.summary.to_json(orient="records", double_precision=15)),
            "text_columns": {
                name: _text_columns(table) for name, table in (tables | shown).items()
            },
        }
        _write_json(new / "run.json", manifest)
        write_status(new, "finished", command)


def write_figure(folder: Path, name: str, figure: Figure) -> None:
    if isinstance(figure, Plot):
        write_csv(folder / f"{name}.csv", figure.data)
        if figure.charts:
            charts = [chart.to_json() for chart in figure.charts]
            write_text(folder / f"{name}.json", json.dumps({"charts": charts}, ensure_ascii=False))
    for suffix, content in images(figure).items():
        write_bytes(folder / f"{name}.{suffix}", content)


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [str(name) for name, cells in table.items() if pd.api.types.is_string_dtype(cells)]


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n")
