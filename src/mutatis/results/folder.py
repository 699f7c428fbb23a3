"""The one reader of a run's folder. Its large files are read only when they are asked for."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import yaml

from mutatis.errors import MutatisError
from mutatis.figures.charts import Chart
from mutatis.figures.drawing import drawn
from mutatis.figures.plot import Plot
from mutatis.files import write_bytes
from mutatis.results import items, migration
from mutatis.results.former_charts import former_charts
from mutatis.results.former_items import former_items
from mutatis.results.ownership import settle
from mutatis.results.record import Artifact, Result
from mutatis.results.status import FORMAT_VERSION
from mutatis.results.stored_settings import current_settings
from mutatis.results.tables import count_lines, read_csv

DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    BadZipFile,
    yaml.YAMLError,
)
"""What reading a file raises when it holds something other than a run wrote."""

_PARTS = (
    "effects.npz",
    "examples.jsonl",
    "config.yaml",
    "provenance.json",
    "metrics.json",
    items.FILE_NAME,
)


def load_result(folder: str | Path) -> Result:
    """The run that a command or `Result.save` left in a folder."""
    if not isinstance(folder, str | Path):
        raise MutatisError(f"give the path of a run's folder, not {type(folder).__name__}")
    with reading(Path(folder).expanduser()) as run:
        return run.result()


@contextmanager
def reading(folder: Path) -> Iterator["StoredRun"]:
    """Open a run. Damage that shows within the block is an error that names the folder."""
    settle(folder)
    if not (folder / "run.json").is_file():
        raise MutatisError(f"{folder} holds no finished run; for a grid, name one of its jobs")
    try:
        yield StoredRun.open(folder)
    except DAMAGE as error:
        raise MutatisError(f"the run in {folder} is damaged: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    text = f"it has no {error}" if isinstance(error, KeyError) else str(error)
    return " ".join(text.split())[:200]


def read_record(path: Path) -> dict[str, Any]:
    """One of a run's JSON files."""
    if not path.is_file():
        raise ValueError(f"{path.name} is missing")
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise ValueError(f"{path.name} is not a JSON object")
    if (version := record.get("version", 1)) not in range(1, FORMAT_VERSION + 1):
        raise MutatisError(f"{path} has format version {version}; it needs a newer mutatis")
    return record


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    manifest: dict[str, Any]
    labels: dict[str, Any]
    metrics: dict[str, Any]
    config: dict[str, Any]
    provenance: dict[str, Any]

    @classmethod
    def open(cls, folder: Path, **more: Any) -> Self:
        manifest = read_record(folder / "run.json")
        for name in manifest["files"]:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise ValueError(f"{name} lies outside it")
        provenance = read_record(folder / "provenance.json")
        provenance.pop("version", None)
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        config = current_settings(dict(yaml.load((folder / "config.yaml").read_bytes(), loader)))
        metrics = read_record(folder / "metrics.json")
        if manifest["version"] == 1:
            metrics = migration.current_metrics(metrics)
            provenance = migration.current_provenance(provenance, str(manifest["command"]))
        return cls(folder, manifest, dict(manifest["labels"]), metrics, config, provenance, **more)

    @property
    def is_format_1(self) -> bool:
        return self.manifest["version"] == 1

    @property
    def files(self) -> list[str]:
        return self.manifest["files"]

    @property
    def command(self) -> str:
        return str(self.manifest["command"])

    @property
    def headline(self) -> dict[str, Any]:
        return dict(self.manifest.get("headline", {}))

    @property
    def finding(self) -> str:
        return str(self.manifest.get("finding", ""))

    @property
    def warnings(self) -> list[str]:
        return [str(each) for each in self.manifest.get("warnings", ())]

    def fault(self, name: str) -> str | None:
        """What is wrong with one of its `files`, as far as its length tells."""
        if not (self.folder / name).is_file():
            return f"{name} is missing"
        return f"{name} was cut short" if self._is_cut(name) else None

    def file(self, name: str) -> bytes | None:
        return self._path(name).read_bytes() if name in self.files else None

    def table(self, name: str) -> pd.DataFrame | None:
        return self._csv(f"tables/{name}.csv", name)

    def examples(self, most: int | None = None) -> list[dict[str, Any]]:
        return [
            json.loads(line) for line in (self.file("examples.jsonl") or b"").splitlines()[:most]
        ]

    def arrays(self, name: str = "effects.npz") -> dict[str, np.ndarray]:
        if name not in self.files:
            return {}
        with np.load(self._path(name)) as arrays:
            return dict(arrays)

    def quantities(self) -> dict[str, items.Quantity]:
        if self.is_format_1:
            return former_items(self)
        arrays = self.arrays(items.FILE_NAME)
        return items.from_arrays(arrays) if arrays else {}

    def charts(self, figure: str) -> Sequence[Chart]:
        """None for a figure that is only a picture, as one drawn by the user's own code is."""
        if (name := f"figures/{figure}.json") not in self.files:
            return former_charts(figure, self.labels, self.table) if self.is_format_1 else []
        return [Chart.from_json(each) for each in read_record(self._path(name))["charts"]]

    def figure(self, name: str) -> Plot:
        data = self._csv(f"figures/{name}.csv", f"figures/{name}")
        if charts := self.charts(name):
            return drawn(charts, data)
        png, svg = (self._path(f"figures/{name}.{kind}").read_bytes() for kind in ("png", "svg"))
        return Plot.from_images(png, svg, pd.DataFrame() if data is None else data)

    def names(self, subfolder: str, suffix: str) -> list[str]:
        """Of its tables or figures, in the order in which its analysis gave them."""
        paths = map(Path, self.files)
        names = [p.stem for p in paths if (p.parent.name, p.suffix) == (subfolder, suffix)]
        given = [key.removeprefix(f"{subfolder}/") for key in self.manifest.get("text_columns", ())]
        places = {name: place for place, name in enumerate(given)}
        return sorted(names, key=lambda name: places.get(name, len(given)))

    def result(self) -> Result:
        tables: Any = {name: self.table(name) for name in self.names("tables", ".csv")}
        skipped = {
            str(stage): dict(zip(rows["reason"], rows["count"].tolist(), strict=True))
            for stage, rows in tables.pop("skipped").groupby("stage", sort=False)
        }
        artifacts = {
            name: Artifact(
                Path(name).stem, partial(write_bytes, content=self._path(name).read_bytes())
            )
            for name in self.files
            if name not in _PARTS and not name.startswith(("tables/", "figures/"))
        }
        plain = [{"metric": key, "value": value} for key, value in self.metrics.items()]
        return Result(
            metrics=self.metrics,
            summary=self._current(pd.DataFrame(self.manifest.get("summary", plain))),
            tables=tables,
            figures={name: self.figure(name) for name in self.names("figures", ".png")},
            arrays=self.arrays(),
            examples=self.examples(),
            skipped={**skipped},
            artifacts=artifacts,
            labels=self.labels,
            provenance=self.provenance,
            finding=self.finding,
            warnings=self.warnings,
            config=self.config,
            command=self.command,
            headline=self.headline,
            by_item=self.quantities(),
        )

    def _path(self, name: str) -> Path:
        if fault := self.fault(name):
            raise ValueError(fault)
        if not (self.folder / name).parent.resolve().is_relative_to(self.folder.resolve()):
            raise ValueError(f"{name} lies outside it")
        return self.folder / name

    def _csv(self, name: str, key: str) -> pd.DataFrame | None:
        if name not in self.files:
            return None
        text = self.manifest.get("text_columns", {}).get(key, ())
        return self._current(read_csv(self._path(name), text))

    def _current(self, table: pd.DataFrame) -> pd.DataFrame:
        return migration.current_table(table, self.metrics) if self.is_format_1 else table

    def _is_cut(self, name: str) -> bool:
        path = self.folder / name
        if "lines" in self.manifest:
            return (
                name in self.manifest["lines"] and count_lines(path) < self.manifest["lines"][name]
            )
        # The first release recorded no lengths, but it has a count of pairs, and its figures' data.
        if name in ("tables/predictions.csv", "examples.jsonl") and "probe" in self.labels:
            return count_lines(path) < self.metrics.get("pairs/test", 0) + name.endswith(".csv")
        if not name.startswith("tables/"):
            return False
        table, copies = path.read_bytes(), map(Path.read_bytes, self.folder.glob("figures/*.csv"))
        return any(copy != table and copy.startswith(table) for copy in copies)
