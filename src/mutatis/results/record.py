"""What a job found."""

import html
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval
from mutatis.effects.samples import Sample
from mutatis.errors import MutatisError
from mutatis.results.items import Quantity, item_keys

_SAMPLE = "these figures come from the small, model-written SAMPLE treebank"


@dataclass(frozen=True)
class Artifact:
    """A file that outlives the run, such as its pairs or its probe."""

    kind: str
    write: Callable[[Path], None]


@dataclass(repr=False)
class Result:
    # Flat, with "/" in the keys. One that is undefined (NaN) is None once the job has ended.
    metrics: dict[str, Any] = field(default_factory=dict)
    # A few rows for the terminal.
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    # These go to effects.npz. A memory-mapped array is streamed there.
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    # One for each row of the per-example arrays.
    examples: list[dict[str, Any]] = field(default_factory=list)
    # What was left out: counts by stage, then by reason.
    skipped: dict[str, Mapping[str, int]] = field(default_factory=dict)
    # By file name.
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    # What runs are grouped by, where it is more than the settings say.
    labels: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    # What was found, in a sentence or two.
    finding: str = ""
    warnings: list[str] = field(default_factory=list)
    # The job fills these in: its settings, its command, and its place in the report.
    config: dict[str, Any] = field(default_factory=dict)
    command: str = ""
    headline: dict[str, Any] = field(default_factory=dict)
    # Each item's value and group, for every metric that is a mean. `add_means` fills it in.
    by_item: dict[str, Quantity] = field(default_factory=dict)

    def frame(self, name: str = "summary") -> pd.DataFrame:
        """One of `tables`, or "summary", "metrics", "examples" or "skipped"."""
        counts = [
            (stage, reason, count)
            for stage, counts in self.skipped.items()
            for reason, count in sorted(counts.items(), key=lambda item: -item[1])
            if count
        ]
        frames = {
            "summary": lambda: self.summary.copy(),
            "metrics": lambda: pd.DataFrame([self.flat_metrics()]),
            "examples": lambda: pd.DataFrame(self.examples),
            "skipped": lambda: pd.DataFrame(counts, columns=["stage", "reason", "count"]),
        }
        if name in self.tables:
            return self.tables[name].reset_index(drop=True)
        if name not in frames:
            names = ", ".join([*self.tables, *frames])
            raise MutatisError(f"this result has no frame {name!r}; it has {names}")
        return frames[name]()

    def table(self, name: str) -> pd.DataFrame | None:
        return self.tables.get(name)

    def file(self, name: str) -> bytes | None:
        """What one of its `artifacts` writes."""
        if name not in self.artifacts:
            return None
        with tempfile.TemporaryDirectory() as folder:
            self.artifacts[name].write(path := Path(folder, "artifact"))
            return path.read_bytes()

    @property
    def directions(self) -> dict[str, dict[int, Any]]:
        """The `Direction`s that the run found, by method and then by layer."""
        files = import_module("mutatis.directions.files")  # it needs torch, and reports do not
        if files.FILE_NAME not in self.artifacts:
            return {}
        with tempfile.TemporaryDirectory() as folder:
            self.artifacts[files.FILE_NAME].write(path := Path(folder, files.FILE_NAME))
            return files.read_directions(path)

    def flat_metrics(self) -> dict[str, Any]:
        """What metrics.json and the W&B summary both hold."""
        values = {key: np.asarray(value).item() for key, value in self.metrics.items()}
        metrics = {
            key: None if isinstance(value, float) and not math.isfinite(value) else value
            for key, value in values.items()
        }
        metrics |= {f"skipped/{stage}": sum(each.values()) for stage, each in self.skipped.items()}
        return metrics | {key: self.labels[key] for key in ["corpus"] if key in self.labels}

    def save(self, folder: str | Path) -> Path:
        """Write the folder that the commands write, for `load_result`, `report` and `rerun`."""
        from mutatis.results.writing import write_result  # which builds on this module

        write_result(path := Path(folder).expanduser(), self)
        return path

    def __repr__(self) -> str:
        table = self.summary.to_string(index=False, float_format="{:.3f}".format)
        parts = self.finding, "" if self.summary.empty else table, "\n".join(self._notes())
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        table = self.summary.to_html(index=False, float_format="{:.3f}".format, max_rows=30)
        contents = [f"Frames: {', '.join(self.tables)}", f"Figures: {', '.join(self.figures)}"]
        notes = "<br>".join(map(html.escape, self._notes() + contents))
        # The classes keep Jupyter from reading a "$" in a user's text as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self.finding)}</b></p>'
            f"{'' if self.summary.empty else table}<p><small>{notes}</small></p></div>"
        )

    def _notes(self) -> list[str]:
        lines = ["  ".join(f"{key}={value}" for key, value in self.labels.items())]
        if sizes := [f"{n:,} {key[6:]}" for key, n in self.metrics.items() if key[:6] == "pairs/"]:
            lines.append(f"Pairs: {', '.join(sizes)}")
        for stage, rows in self.frame("skipped").groupby("stage", sort=False):
            counts = zip(rows["reason"], rows["count"], strict=True)
            lines.append(f"Left out ({stage}): " + "; ".join(f"{why} {n:,}" for why, n in counts))
        is_sample = self.labels.get("corpus") == "sample"
        return lines + [f"Warning: {each}." for each in self.warnings + [_SAMPLE] * is_sample]

    def add_means(
        self,
        values: Mapping[str, ArrayLike | Sample],
        groups: ArrayLike | None = None,
        examples: Sequence[Mapping[str, Any]] | None = None,
        seed: int = 0,
    ) -> dict[str, Interval]:
        """Metrics that are means, with their intervals, from a value for each item.

        A NaN is not counted, and values that are true or false give a rate. Items of one of
        `groups` are resampled together. They are the result's `examples`, unless others are given.
        """
        samples = {key: _as_sample(key, each, groups) for key, each in values.items()}
        self.keep_items(samples, examples)
        intervals = {}
        for key, sample in samples.items():
            with interval_of(key):
                intervals[key] = sample.interval(seed)
            self.metrics |= intervals[key].metrics(key)
        if self.summary.empty:
            self.add_intervals(intervals)
        return intervals

    def keep_items(
        self,
        samples: Mapping[str, Sample],
        examples: Sequence[Mapping[str, Any]] | None = None,
        layer: int | None = None,
    ) -> None:
        """Let runs be compared on these too, without making each of them a metric."""
        keys = None if examples is None else item_keys(examples)
        self.by_item |= {key: Quantity(sample, keys, layer) for key, sample in samples.items()}

    def quantities(self) -> dict[str, Quantity]:
        """`by_item`, with the keys of the result's examples where those are the items."""
        keys = item_keys(self.examples)
        return {
            name: replace(each, keys=keys)
            if each.keys is None and len(each.sample.values) == len(keys)
            else each
            for name, each in self.by_item.items()
        }

    def add_intervals(self, intervals: Mapping[str, Interval]) -> None:
        """Make these the headline: metrics with their bounds, and the terminal's table."""
        for key, interval in intervals.items():
            self.metrics |= interval.metrics(key)
        rows = pd.DataFrame({"quantity": k, **asdict(v)} for k, v in intervals.items())
        self.summary = rows.filter(["quantity", "value", "low", "high", "sample"])

    def add_layer_table(self, by_layer: Mapping[int, Mapping[str, Interval]]) -> pd.DataFrame:
        self.tables["layers"] = pd.DataFrame(
            {"layer": layer, "quantity": key, **asdict(interval)}
            for layer, intervals in by_layer.items()
            for key, interval in intervals.items()
        )
        return self.tables["layers"]


def _as_sample(key: str, values: ArrayLike | Sample, groups: ArrayLike | None) -> Sample:
    if isinstance(values, Sample):
        return values
    values = np.asarray(values)
    groups = np.arange(values.size) if groups is None else np.asarray(groups)
    if values.shape != groups.shape:
        raise MutatisError(
            f"{key} needs a value for each of {len(groups)} items, not {values.shape}"
        )
    return Sample(values, groups, "rate" if values.dtype == bool else "mean")
