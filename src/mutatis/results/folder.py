"""A run's folder: the one place that writes a Result, and reads it back."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import yaml
from matplotlib.figure import Figure

from mutatis.corpus.jsonl import write_jsonl
from mutatis.errors import MutatisError
from mutatis.files import write_bytes, write_text
from mutatis.results.arrays import write_arrays
from mutatis.results.ownership import replacing, settle
from mutatis.results.plot import Plot, images
from mutatis.results.record import Artifact, Result
from mutatis.results.status import FORMAT_VERSION, write_status
from mutatis.results.stored_settings import current_settings
from mutatis.results.tables import count_lines, read_csv, write_csv

_PARTS = ("effects.npz", "examples.jsonl", "config.yaml", "provenance.json", "metrics.json")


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
    for suffix, content in images(figure).items():
        write_bytes(folder / f"{name}.{suffix}", content)


def load_result(folder: str | Path) -> Result:
    """The run that a command or `Result.save` left in a folder."""
    if not isinstance(folder, str | Path):
        raise MutatisError(f"give the path of a run's folder, not {type(folder).__name__}")
    settle(folder := Path(folder).expanduser())
    if not (folder / "run.json").is_file():
        raise MutatisError(f"{folder} holds no finished run: it has no run.json")
    try:
        return _read(folder, json.loads((folder / "run.json").read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, BadZipFile, yaml.YAMLError) as error:
        raise MutatisError(f"the run in {folder} is damaged: {error}") from error


def _read(folder: Path, manifest: dict[str, Any]) -> Result:
    if (version := manifest["version"]) != FORMAT_VERSION:
        raise MutatisError(f"{folder} has format version {version}; it needs a newer mutatis")
    kept = ("labels", "command", "finding", "warnings", "headline")
    result = Result(
        metrics=json.loads((folder / "metrics.json").read_bytes()),
        provenance=json.loads((folder / "provenance.json").read_bytes()),
        **{key: manifest[key] for key in kept if key in manifest},
    )
    del result.provenance["version"]
    texts = manifest.get("text_columns", {})
    for name in manifest["files"]:
        if not (path := folder / name).parent.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{name} lies outside it")
        if name.startswith("tables/"):
            if count_lines(path) < manifest.get("lines", {}).get(name, 0):
                raise ValueError(f"{name} was cut short")
            result.tables[path.stem] = read_csv(path, texts.get(path.stem, ()))
        elif name.startswith("figures/") and path.suffix == ".png":
            data, svg = path.with_suffix(".csv"), path.with_suffix(".svg").read_bytes()
            shown = (
                read_csv(data, texts.get(f"figures/{path.stem}", ()))
                if data.exists()
                else pd.DataFrame()
            )
            result.figures[path.stem] = Plot.from_images(path.read_bytes(), svg, shown)
        elif name == "effects.npz":
            with np.load(path) as arrays:
                result.arrays = dict(arrays)
        elif name == "examples.jsonl":
            result.examples = [json.loads(line) for line in path.read_bytes().splitlines()]
        elif name == "config.yaml":
            result.config = current_settings(yaml.safe_load(path.read_bytes()))
        elif name not in _PARTS and not name.startswith("figures/"):
            write = partial(write_bytes, content=path.read_bytes())
            result.artifacts[name] = Artifact(path.stem, write)
    for stage, rows in result.tables.pop("skipped").groupby("stage", sort=False):
        result.skipped[str(stage)] = dict(zip(rows["reason"], rows["count"].tolist(), strict=True))
    plain = [{"metric": key, "value": value} for key, value in result.metrics.items()]
    result.summary = pd.DataFrame(manifest.get("summary", plain))
    return result


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [str(name) for name, cells in table.items() if pd.api.types.is_string_dtype(cells)]


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n")
