"""A run's folder: the one place that writes a Result, and reads its parts back."""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import yaml

from mutatis.corpus.jsonl import write_jsonl
from mutatis.files import atomic_path, write_text
from mutatis.results.arrays import write_arrays
from mutatis.results.record import Result

FORMAT_VERSION = 1

# A spreadsheet runs a cell that starts so, unless a quote comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_status(
    folder: Path, state: Literal["running", "finished", "failed"], command: str, error: str = ""
) -> None:
    """Kept apart from the results, so that a failed rerun spoils no earlier run in the folder."""
    status = {"version": FORMAT_VERSION, "state": state, "command": command, "error": error}
    _write_json(folder / "status.json", status)


def write_result(
    folder: Path, result: Result, config: Mapping[str, Any] | None = None, command: str = ""
) -> None:
    stale = _listed_files(folder)
    written: list[str] = []

    def place(name: str) -> Path:
        written.append(name)
        return folder / name

    for name, table in {**result.tables, "skipped": skipped_table(result)}.items():
        write_csv(place(f"tables/{name}.csv"), table)
    for name, plot in result.figures.items():
        write_csv(place(f"figures/{name}.csv"), plot.data)
        for suffix, content in (("png", plot.png), ("svg", plot.svg)):
            with atomic_path(place(f"figures/{name}.{suffix}")) as scratch:
                scratch.write_bytes(content)
    if result.arrays:
        write_arrays(place("effects.npz"), result.arrays)
    if result.examples:
        write_jsonl(place("examples.jsonl"), result.examples)
    for name, artifact in result.artifacts.items():
        artifact.write(place(name))
    if config is not None:
        write_text(
            place("config.yaml"), yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        )
    _write_json(place("provenance.json"), {"version": FORMAT_VERSION, **result.provenance})
    _write_json(place("metrics.json"), flat_metrics(result))
    manifest = {"version": FORMAT_VERSION, "command": command, "labels": result.labels}
    _write_json(folder / "run.json", manifest | {"files": written})
    for name in set(stale) - set(written):
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)


def flat_metrics(result: Result) -> dict[str, Any]:
    """What metrics.json and the W&B summary both hold."""
    numbers = {key: np.asarray(value).item() for key, value in result.metrics.items()}
    metrics = {key: value if math.isfinite(value) else None for key, value in numbers.items()}
    for stage, counts in result.skipped.items():
        metrics[f"skipped/{stage}"] = sum(counts.values())
    if "corpus" in result.labels:
        metrics["corpus"] = result.labels["corpus"]
    return metrics


def skipped_table(result: Result) -> pd.DataFrame:
    rows = [
        (stage, reason, count)
        for stage, counts in result.skipped.items()
        for reason, count in sorted(counts.items(), key=lambda item: -item[1])
        if count
    ]
    return pd.DataFrame(rows, columns=["stage", "reason", "count"])


def read_csv(path: Path) -> pd.DataFrame:
    """A table of a run, without the quotes that keep its text from running in a spreadsheet."""
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.map(_unquoted).rename(columns=_unquoted)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    text_columns = table.select_dtypes(exclude=["number", "bool"]).columns
    table = table.copy()
    table[text_columns] = table[text_columns].map(_quoted)
    write_text(path, table.rename(columns=_quoted).to_csv(index=False, lineterminator="\n"))


def _quoted(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unquoted(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n")


def _listed_files(folder: Path) -> list[str]:
    """What an earlier run wrote here."""
    try:
        return [str(name) for name in json.loads((folder / "run.json").read_bytes())["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []
