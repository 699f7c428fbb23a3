"""Find the runs under some folders. One that cannot be read is a Problem, never an error."""

import csv
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from mutatis.console import progress
from mutatis.errors import MutatisError
from mutatis.files import read_lines
from mutatis.report.names import digest
from mutatis.results.ownership import STAGED, settle
from mutatis.results.status import FORMAT_VERSION
from mutatis.results.tables import count_lines, unquoted

_MARKERS = {"run.json", "status.json", "metrics.json", STAGED}
_RUN_SUBFOLDERS = {"wandb", "tables", "figures"}
# What reading a file raises when it holds something other than a run wrote.
_DAMAGE = (
    MutatisError,
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    csv.Error,
    yaml.YAMLError,
)


@dataclass(frozen=True)
class Problem:
    run: str
    state: str  # unfinished, failed or damaged
    cause: str
    command: str = ""  # of an attempt that left no results


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    folder: Path
    command: str
    labels: dict[str, Any]
    files: list[str]
    metrics: dict[str, Any]
    config: dict[str, Any]
    provenance: dict[str, Any]
    headline: dict[str, Any]
    finding: str
    warnings: list[str]
    text_columns: dict[str, list[str]]

    @property
    def job(self) -> str:
        return str(self.labels.get("job", "train" if "probe" in self.labels else "run"))

    @property
    def metric(self) -> str:
        """The scale of a mediation's effects."""
        return str(self.labels.get("metric", "")).replace("_", " ")

    @cached_property
    def facts(self) -> dict[str, Any]:
        """What must be equal for two runs' numbers to be compared, beyond their labels."""
        model, checksums = self.provenance.get("model") or {}, self.provenance.get("data") or {}
        return {
            "files": digest(json.dumps(sorted(checksums.values())).encode()),
            "max_pairs": self.config.get("max_pairs"),
            "max_examples": self.config.get("max_examples"),
            "val_fraction": self.config.get("val_fraction"),
            "dtype": model.get("dtype"),
            "weights": digest(str(model.get("fingerprint")).encode()),
            # Another lexicon, or another release's rewriter, makes other pairs from the same files.
            "pairs": digest((self.folder / "pairs.jsonl").read_bytes())
            if "pairs.jsonl" in self.files
            else None,
        }

    def table(self, name: str) -> list[dict[str, Any]]:
        """The rows of tables/NAME.csv; none if the run wrote no such table.

        These are small, and pandas takes ten times as long over them.
        """
        if f"tables/{name}.csv" not in self.files:
            return []
        header, *rows = csv.reader(io.StringIO(_text(self.folder / "tables" / f"{name}.csv")))
        if not rows:
            raise ValueError(f"{name}.csv has no rows")
        text = self.text_columns.get(name, ())
        readers = [unquoted if column in text else _cell for column in header]
        return [
            {key: read(cell) for key, read, cell in zip(header, readers, row, strict=True)}
            for row in rows
        ]


@dataclass
class Collection:
    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @contextmanager
    def noting_damage(self, name: str, part: str) -> Iterator[None]:
        """Leave the block, and list the run, if its `part` turns out to be unreadable."""
        try:
            yield
        except _DAMAGE as error:
            self.problems.append(Problem(name, "damaged", f"{part}: {_cause(error)}"))


def find_runs(roots: Iterable[Path]) -> Collection:
    found = Collection()
    for folder, name in progress(_folders(list(roots)).items(), description="Reading runs"):
        with found.noting_damage(name, "left out"):
            _read(folder, name, found)
    return found


def _folders(roots: list[Path]) -> dict[Path, str]:
    """Each run's folder, once however often it is named or linked, and a short name for it."""
    seen: set[Path] = set()
    folders = []
    for root in roots:
        if not root.is_dir():
            raise MutatisError(f"{root} is not a folder")
        for parent, children, files in os.walk(root, followlinks=True):
            if (folder := Path(parent).resolve()) in seen:
                children.clear()
                continue
            seen.add(folder)
            is_run = not _MARKERS.isdisjoint(files + children)
            folders += [Path(parent).absolute()] * is_run
            skipped = _RUN_SUBFOLDERS if is_run else ()
            wanted = (child for child in children if child[0] != "." and child not in skipped)
            children[:] = sorted(wanted, key=lambda name: name.zfill(9) if name.isdigit() else name)
    base = os.path.commonpath([folder.parent for folder in folders] or [Path()])
    return {folder: folder.relative_to(base).as_posix() for folder in folders}


def _read(folder: Path, name: str, found: Collection) -> None:
    settle(folder)
    status = _record(folder / "status.json") if (folder / "status.json").exists() else {}
    state, has_results = status.get("state", "finished"), (folder / "run.json").exists()
    if state != "finished" or not has_results:
        cause = str(status.get("error") or "still running, or stopped before it wrote its results")
        has_results = has_results and _is_untouched(folder)
        cause += "; the results shown are those of an earlier run in this folder" * has_results
        state = "failed" if state == "failed" else "unfinished"
        found.problems.append(Problem(name, state, cause, str(status.get("command", ""))))
    if not has_results:
        return

    manifest = _record(folder / "run.json")
    files = [str(file) for file in manifest["files"] if (folder / file).is_file()]
    metrics = _record(folder / "metrics.json")
    cut = [file for file in files if _is_cut(folder, file, manifest, metrics)]
    config = _text(folder / "config.yaml") if "config.yaml" in manifest["files"] else "{}"
    run = Run(
        name=name,
        folder=folder,
        command=str(manifest["command"]),
        labels={key: _plain(value) for key, value in manifest["labels"].items()},
        files=[file for file in files if file not in cut],
        metrics=metrics,
        config=dict(yaml.load(config, getattr(yaml, "CSafeLoader", yaml.SafeLoader))),
        provenance=_record(folder / "provenance.json"),
        headline=dict(manifest.get("headline", {})),
        finding=str(manifest.get("finding", "")),
        warnings=[str(each) for each in manifest.get("warnings", ())],
        text_columns=dict(manifest.get("text_columns", {})),
    )
    json.dumps(run.facts)  # so that damage there is found now
    found.runs.append(run)
    if missing := [str(file) for file in manifest["files"] if file not in files]:
        found.problems.append(Problem(name, "damaged", f"lacks {', '.join(missing)}"))
    found.problems += [Problem(name, "damaged", f"{file} was cut short") for file in cut]


def _is_cut(folder: Path, file: str, manifest: dict[str, Any], metrics: dict[str, Any]) -> bool:
    if "lines" in manifest:
        return file in manifest["lines"] and count_lines(folder / file) < manifest["lines"][file]
    # An older run recorded no lengths, but it has a count of its pairs, and its figures' data.
    if file in ("tables/predictions.csv", "examples.jsonl") and "probe" in manifest["labels"]:
        return count_lines(folder / file) < metrics.get("pairs/test", 0) + file.endswith(".csv")
    if not file.startswith("tables/"):
        return False
    table, copies = (folder / file).read_bytes(), map(Path.read_bytes, folder.glob("figures/*.csv"))
    return any(copy != table and copy.startswith(table) for copy in copies)


def _is_untouched(folder: Path) -> bool:
    """Whether a rerun stopped before it replaced any of the earlier run's files."""
    written = (folder / "run.json").stat().st_mtime_ns
    paths = [folder / name for name in _record(folder / "run.json")["files"]]
    return all(path.stat().st_mtime_ns <= written for path in paths)


def _record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(_text(path))
    except json.JSONDecodeError:
        record = None
    if not isinstance(record, dict):
        raise ValueError(f"{path.name} is not a JSON object")
    if (version := record.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"{path.name} has format version {version}; it needs a newer mutatis")
    return record


def _text(path: Path) -> str:
    if not path.is_file():
        raise ValueError(f"{path.name} is missing")
    return "\n".join(line for _, line in read_lines(path))


def _cell(text: str) -> float | str:
    try:
        return float(text or "nan")
    except ValueError:
        return text


def _plain(label: Any) -> Any:
    return label if isinstance(label, str | int | float | None) else str(label)


def _cause(error: Exception) -> str:
    text = f"it has no {error}" if isinstance(error, KeyError) else str(error)
    return " ".join(text.split())[:200]
