"""What a job found."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mutatis.effects.intervals import Interval


@dataclass(frozen=True)
class Plot:
    """A rendered figure with the data that it shows."""

    png: bytes = field(repr=False)
    svg: bytes = field(repr=False)
    data: pd.DataFrame

    def _repr_png_(self) -> bytes:
        return self.png


@dataclass(frozen=True)
class Artifact:
    """A file that outlives the run, such as its pairs or its probe."""

    kind: str
    write: Callable[[Path], None]


@dataclass
class Result:
    # Flat, with "/" in the keys. One that is undefined (NaN) is stored as null.
    metrics: dict[str, float] = field(default_factory=dict)
    # A few rows for the terminal.
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Plot] = field(default_factory=dict)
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

    def add_intervals(self, intervals: Mapping[str, Interval]) -> None:
        """Make these the headline: metrics with their bounds, and the terminal's table."""
        for key, interval in intervals.items():
            self.metrics |= interval.metrics(key)
        rows = pd.DataFrame({"quantity": k, **asdict(v)} for k, v in intervals.items())
        self.summary = rows.filter(["quantity", "value", "corrected", "low", "high"])

    def add_layer_table(self, by_layer: Mapping[int, Mapping[str, Interval]]) -> pd.DataFrame:
        self.tables["layers"] = pd.DataFrame(
            {"layer": layer, "quantity": key, **asdict(interval)}
            for layer, intervals in by_layer.items()
            for key, interval in intervals.items()
        )
        return self.tables["layers"]
