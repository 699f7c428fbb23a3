"""95% intervals from resampling whole groups, such as all the pairs of one sentence."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000
_TAILS = (0.025, 0.975)


@dataclass(frozen=True, slots=True)
class Interval:
    value: float
    low: float
    high: float

    def metrics(self, key: str) -> dict[str, float]:
        return {key: self.value, f"{key}_low": self.low, f"{key}_high": self.high}

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]"


class Resamples:
    """How often each resample draws each row. Resample 0 is the data itself.

    Any statistic that takes weights can use these, a batch of rows at a time.
    """

    def __init__(self, groups: ArrayLike, seed: int = 0, count: int = RESAMPLES) -> None:
        names, self._group_of_row = np.unique(np.asarray(groups), return_inverse=True)
        random, size = np.random.default_rng(seed), len(names)
        self._draws = np.ones((1 + count, size), dtype=np.uint8)
        for draws in self._draws[1:]:
            draws[:] = np.bincount(random.integers(size, size=size), minlength=size)

    def __len__(self) -> int:
        return len(self._draws)

    def subset(self, rows: ArrayLike) -> "Resamples":
        """The same draws for some of the rows, so that their statistics vary together."""
        part = copy.copy(self)
        part._group_of_row = self._group_of_row[np.asarray(rows)]
        return part

    def weights(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """[resample, row]"""
        return self._draws[:, self._group_of_row[rows]].astype(np.float64)

    def means(self, values: ArrayLike, where: ArrayLike | None = None) -> np.ndarray:
        """The mean of `values` [row, ...] over the rows `where`, in each resample."""
        values = np.asarray(values, dtype=np.float64)
        if len(values) != len(self._group_of_row):
            raise ValueError(f"{len(values)} values for {len(self._group_of_row)} rows")
        rows = np.arange(len(values)) if where is None else np.flatnonzero(where)
        totals, counts = np.zeros((len(self), *values.shape[1:])), np.zeros(len(self))
        for start in range(0, len(rows), 1024):
            weights = self.weights(batch := rows[start : start + 1024])
            totals += np.tensordot(weights, values[batch], axes=1)
            counts += weights.sum(axis=1)
        if len(np.unique(self._group_of_row[rows])) == 1:
            counts[1:] = np.nan  # one group shows no spread, which is not the same as having none
        with np.errstate(invalid="ignore"):
            return (totals.T / counts).T

    def apply(self, statistic: Callable[[np.ndarray], ArrayLike]) -> np.ndarray:
        """`statistic(row indices)` in each resample, for what takes no weights."""
        rows = np.arange(len(self._group_of_row))
        return np.array(
            [statistic(np.repeat(rows, draws[self._group_of_row])) for draws in self._draws]
        )


def percentile_interval(resampled: ArrayLike) -> Interval:
    """From a statistic's value in each of `Resamples`. Undefined resamples are left out."""
    values = np.asarray(resampled, dtype=np.float64)
    (low,), (high,) = percentile_bounds(values[:, None])
    return Interval(float(values[0]), float(low), float(high))


def percentile_bounds(resampled: np.ndarray) -> np.ndarray:
    """[low and high, column], from [resample, column]."""
    defined = resampled[1:][np.isfinite(resampled[1:, 0])]  # one may draw none of a subset's rows
    if not len(defined):
        return np.full((2, resampled.shape[1]), np.nan)
    return np.quantile(defined, _TAILS, axis=0)


def share_interval(resampled: ArrayLike, groups: int) -> Interval:
    """For a proportion. At 0 or 1 all resamples agree, so the exact binomial bound stands in.

    >>> str(share_interval([1.0, 1.0, 1.0], groups=100))
    '1.000 [0.964, 1.000]'
    """
    plain, bound = percentile_interval(resampled), _TAILS[0] ** (1 / groups)
    if plain.value == 1:
        return Interval(1.0, bound, 1.0)
    return Interval(0.0, 0.0, 1 - bound) if plain.value == 0 else plain


def reflected_interval(resampled: ArrayLike, least: float, most: float) -> Interval:
    """The basic bootstrap interval, widened to hold the estimate, for a bounded statistic.

    Noise in many dimensions shrinks a cosine and inflates a top eigenvalue. Resampling adds that
    bias again, so percentiles lie on the wrong side of the estimate; reflecting them corrects it.
    """
    plain = percentile_interval(resampled)
    low = np.clip(2 * plain.value - plain.high, least, plain.value)
    high = np.clip(2 * plain.value - plain.low, plain.value, max(most, plain.value))
    return Interval(plain.value, float(low), float(high))


def mean_interval(values: ArrayLike, groups: ArrayLike | None = None, seed: int = 0) -> Interval:
    """The mean of `values` [row]. With no `groups`, rows are independent.

    >>> str(mean_interval([1, 1, 0, 0], groups=["a", "a", "b", "b"]))
    '0.500 [0.000, 1.000]'
    """
    values = np.asarray(values, dtype=np.float64)
    resamples = Resamples(np.arange(len(values)) if groups is None else groups, seed)
    return percentile_interval(resamples.means(values))
