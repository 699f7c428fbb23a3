"""95% intervals that respect groups, such as all the pairs of one sentence.

docs/intervals.md says which kind each quantity gets, and how well each covers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, stats

from mutatis.effects.few_groups import has_spread

RESAMPLES = 1000
TAILS = (0.025, 0.975)
_COLUMNS_AT_ONCE = 1024


@dataclass(frozen=True, slots=True)
class Interval:
    value: float
    low: float
    high: float

    def metrics(self, key: str) -> dict[str, float]:
        return {key: self.value, f"{key}_low": self.low, f"{key}_high": self.high}

    def widened(self, factor: float) -> "Interval":
        if factor == 1:
            return self
        low, high = (self.value + factor * (bound - self.value) for bound in (self.low, self.high))
        return Interval(self.value, low, high)

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]"


@dataclass(frozen=True, slots=True)
class Corrected(Interval):
    """A statistic that noise biases. `value` is corrected for that, and `sample` is not."""

    sample: float

    def metrics(self, key: str) -> dict[str, float]:
        return Interval.metrics(self, key) | {f"{key}_sample": self.sample}


def group_sums(values: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """[size, ...] from `values` [row, ...] and each row's group number."""
    rows = np.arange(len(groups))
    members = sparse.csr_array((np.ones(len(rows)), (groups, rows)), shape=(size, len(rows)))
    columns = math.prod(values.shape[1:])
    return (members @ values.reshape(len(rows), columns)).reshape(size, *values.shape[1:])


class Resamples:
    """Seeded draws of whole groups. `values` are [row, ...], and `where` chooses among the rows."""

    def __init__(self, groups: ArrayLike, seed: int = 0, count: int = RESAMPLES) -> None:
        names, self.groups = np.unique(np.asarray(groups), return_inverse=True)
        self.size, self.seed, self._count = len(names), seed, count

    @property
    def draws(self) -> np.ndarray:
        """[resample, group]: how often each is drawn. Resample 0 is the data itself."""
        return _draws(self.size, self.seed, self._count)

    def means(self, values: ArrayLike, where: ArrayLike | None = None) -> np.ndarray:
        """[resample, ...]: the mean in each resample."""
        sums, sizes = self._sums(values, where)
        counts = self.drawn(sizes)
        if np.count_nonzero(sizes) == 1:
            counts[1:] = np.nan  # one group shows no spread, which is not the same as having none
        with np.errstate(invalid="ignore"):
            return (self.drawn(sums).T / counts).T

    def mean(self, values: ArrayLike, where: ArrayLike | None = None) -> np.ndarray:
        """[value, low and high; ...], by the studentised bootstrap, which follows skew."""
        sums, sizes = self._sums(values, where)
        flat = sums.reshape(self.size, math.prod(sums.shape[1:]))
        found = np.full((3, flat.shape[1]), np.nan)
        if sizes.any():
            found[0] = flat.sum(0) / sizes.sum()
        if has_spread(int(np.count_nonzero(sizes))):
            for start in range(0, flat.shape[1], _COLUMNS_AT_ONCE):
                part = slice(start, start + _COLUMNS_AT_ONCE)
                residuals = flat[:, part] - np.outer(sizes, found[0, part])
                found[1:, part] = found[0, part] + self._studentised(residuals, sizes)
        return found.reshape(3, *sums.shape[1:])

    def smooth(
        self, statistic: Callable[..., ArrayLike], values: ArrayLike, where: ArrayLike | None = None
    ) -> Interval:
        """A smooth function of the columns' means, by leaving out one group at a time."""
        sums, sizes = self._sums(values, where)
        sums, sizes = sums[sizes > 0], sizes[sizes > 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            value = float(np.asarray(statistic(*sums.sum(0) / sizes.sum())))
            if not has_spread(len(sizes)):
                return Interval(value, np.nan, np.nan)
            without = np.asarray(statistic(*(sums.sum(0) - sums).T / (sizes.sum() - sizes)))
            squares = (without - without.mean()) ** 2
            # A few groups that hold most of the spread count as few.
            freedom = np.fmin(len(sizes) - 1, 2 * squares.sum() ** 2 / (squares**2).sum())
        margin = stats.t.ppf(TAILS[1], freedom) * np.sqrt((len(sizes) - 1) * squares.mean())
        return Interval(value, value - float(margin), value + float(margin))

    def median(self, values: np.ndarray, among: int = 1) -> np.ndarray:
        """[value, low and high; column]: the quantiles that a test of the signs leaves open.

        The intervals hold for so many medians at once as `among` says, by Bonferroni's rule.
        """
        middle = np.median(values, axis=0)
        found = np.array([middle, middle * np.nan, middle * np.nan])
        if has_spread(self.size):
            sides = group_sums(np.sign(values - middle) / 2, self.groups, self.size)
            error = np.sqrt((sides**2).sum(0)) / (len(values) - 1)
            for column, margin in enumerate(stats.t.isf(TAILS[0] / among, self.size - 1) * error):
                levels = np.clip([0.5 - margin, 0.5 + margin], 0, 1)
                found[1:, column] = np.quantile(values[:, column], levels, method="hazen")
        return found

    def _sums(self, values: ArrayLike, where: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        values = np.asarray(values, dtype=np.float64)
        if len(values) != len(self.groups):
            raise ValueError(f"{len(values)} values for {len(self.groups)} rows")
        rows = slice(None) if where is None else np.flatnonzero(where)
        sizes = np.bincount(self.groups[rows], minlength=self.size).astype(np.float64)
        return group_sums(values[rows], self.groups[rows], self.size), sizes

    def drawn(self, sums: np.ndarray) -> np.ndarray:
        """[resample, ...] from [group, ...]. The draws become floats a slice at a time."""
        total = np.zeros((len(self.draws), *sums.shape[1:]))
        for start in range(0, self.size, 1024):
            part = slice(start, start + 1024)
            total += np.tensordot(self.draws[:, part].astype(np.float64), sums[part], axes=1)
        return total

    def _studentised(self, residuals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """[low and high, column], as distances from the mean."""
        groups, counts, sizes = np.count_nonzero(sizes), self.drawn(sizes), sizes[:, None]
        drawn = counts > 0  # a resample may draw none of a subset's rows
        counts, totals = counts[drawn, None], self.drawn(residuals)[drawn]
        shifts = totals / counts
        spread = self.drawn(residuals**2)[drawn]
        spread += shifts**2 * self.drawn(sizes**2)[drawn]
        spread -= 2 * shifts * self.drawn(residuals * sizes)[drawn]
        # Without this floor, a resample of equal values would put a bound at infinity.
        errors = np.sqrt(spread.clip(0) + spread[0] / groups**2) / counts
        ratios = np.divide(shifts, errors, out=np.zeros_like(shifts), where=errors > 0)
        least, most = np.quantile(ratios[1:], TAILS, axis=0)
        student = stats.t.ppf(TAILS[1], groups - 1)  # a sample's skew may be luck
        return -errors[0] * np.array([most.clip(min=student), least.clip(max=-student)])


@lru_cache(maxsize=2)  # every metric of a run draws the same
def _draws(size: int, seed: int, count: int) -> np.ndarray:
    random, draws = np.random.default_rng(seed), np.ones((1 + count, size), dtype=np.uint8)
    for each in draws[1:]:
        each[:] = np.bincount(random.integers(size, size=size), minlength=size)
    draws.flags.writeable = False
    return draws


def percentile_interval(resampled: ArrayLike) -> Interval:
    """The first value, and the range that holds 95% of the others that are defined."""
    values = np.asarray(resampled, dtype=np.float64)
    defined = values[1:][np.isfinite(values[1:])]
    low, high = np.quantile(defined, TAILS) if len(defined) else (np.nan, np.nan)
    return Interval(float(values[0]), float(low), float(high))


def mean_interval(values: ArrayLike, groups: ArrayLike | None = None, seed: int = 0) -> Interval:
    """The mean of `values` [row]. With no `groups`, rows are independent.

    Values that are all true or false, or 0 and 1, get the interval of a proportion.

    >>> str(mean_interval([True] * 100))
    '1.000 [0.964, 1.000]'
    """
    from mutatis.effects.proportions import proportion  # which builds on this module

    values = np.asarray(values)
    groups = np.arange(len(values)) if groups is None else groups
    if np.isin(values, (0, 1)).all() and (values.dtype.kind != "f" or values.any()):
        return proportion(values, groups)
    return Interval(*Resamples(groups, seed).mean(values).tolist())
