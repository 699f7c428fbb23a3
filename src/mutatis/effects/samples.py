"""What a mean is made of: each item's value and group. Its interval and its differences follow."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.proportions import proportion, proportion_difference

Kind = Literal["mean", "rate", "balanced_rate", "rate_difference", "ratio"]


@dataclass(frozen=True, eq=False)
class Sample:
    """Every array is [item]. A rate's values lie from 0 to 1, and a NaN is not counted."""

    values: np.ndarray
    groups: np.ndarray
    kind: Kind = "mean"
    by: np.ndarray | None = None
    """A balanced rate's classes, which weigh the same, or the values of a ratio's denominator."""
    inflation: float = 1.0
    """The factor on its variance where groups are not independent, as in cross-validation."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values, dtype=np.float64))
        object.__setattr__(self, "groups", np.asarray(self.groups))
        if self.values.shape != (len(self.groups),):
            raise ValueError(f"values of shape {self.values.shape} for {len(self.groups)} items")

    @property
    def counted(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def estimate(self) -> float:
        return float(self.only(self.counted).linearised().mean())

    def only(self, rows: np.ndarray) -> "Sample":
        by = None if self.by is None else self.by[rows]
        return replace(self, values=self.values[rows], groups=self.groups[rows], by=by)

    def where(self, is_counted: np.ndarray) -> "Sample":
        """A subset's, which keeps every item's place."""
        return replace(self, values=np.where(is_counted, self.values, np.nan))

    def linearised(self) -> np.ndarray:
        """Values whose plain mean has the estimate's value and, to first order, its variance."""
        if self.by is None:
            return self.values
        if self.kind == "ratio":
            scale = self.by.mean() or np.nan
            ratio = self.values.mean() / scale
            return ratio + (self.values - ratio * self.by) / scale
        classes = np.unique(self.by, return_inverse=True)[1]
        means = np.bincount(classes, self.values) / np.bincount(classes)
        return means.mean() + self.weights() * (self.values - means[classes])

    def weights(self) -> np.ndarray:
        """Each item's part in a rate. Their mean is 1."""
        if self.by is None:
            return np.ones(len(self.values))
        _, classes, counts = np.unique(self.by, return_inverse=True, return_counts=True)
        return len(classes) / len(counts) / counts[classes]

    def best_of(self, count: int) -> Interval:
        """A rate's interval, which allows for its being chosen as the best of so many."""
        own = self.only(self.counted)
        return proportion(own.values, own.groups, own.by, self.inflation, among=count)

    def interval(self, seed: int = 0) -> Interval:
        own = self.only(self.counted)
        if self.kind in ("rate", "balanced_rate"):
            return proportion(own.values, own.groups, own.by, self.inflation)
        if self.kind == "rate_difference":
            return proportion_difference(own.values, own.groups, self.inflation)
        resamples = Resamples(self.groups, seed)
        if self.kind == "ratio":
            both = np.column_stack([self.values, np.asarray(self.by)])
            found = resamples.smooth(np.divide, both, self.counted)
        else:
            found = Interval(*resamples.mean(self.values, self.counted).tolist())
        return found.widened(self.inflation**0.5)
