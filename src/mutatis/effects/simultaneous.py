"""Intervals that hold for many means at once, and so for the one that is chosen for its size."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from mutatis.effects.few_groups import has_spread
from mutatis.effects.intervals import TAILS, Resamples, group_sums

_CELLS_AT_ONCE = 1024


def simultaneous(
    resamples: Resamples, values: ArrayLike, where: ArrayLike | None = None, inflation: float = 1
) -> np.ndarray:
    """[value, low and high; ...] from `values` [row, ...], in which a NaN is not counted.

    Each resample gives the largest studentised deviation over all cells, and the 95th percentile
    of those is every cell's margin, in its own standard errors. `inflation` multiplies variances.
    """
    values = np.asarray(values)
    flat = values.reshape(len(values), math.prod(values.shape[1:]))
    if where is not None:
        flat = np.where(np.asarray(where)[:, None], flat, np.nan)
    return simultaneous_in_parts(resamples, [flat], inflation).reshape(3, *values.shape[1:])


def simultaneous_in_parts(
    resamples: Resamples, parts: Iterable[np.ndarray], inflation: float = 1
) -> np.ndarray:
    """The same as [value, low and high; cell], for cells that come some [row, cell] at a time."""
    found, largest = [], np.zeros(len(resamples.draws) - 1)
    for part in parts:
        for start in range(0, part.shape[1], _CELLS_AT_ONCE):
            cells = part[:, start : start + _CELLS_AT_ONCE].astype(np.float64)
            is_counted = ~np.isnan(cells)
            if (is_counted == is_counted[:, :1]).all():  # as is usual, and much quicker
                is_counted = is_counted[:, :1]
            sums = group_sums(np.nan_to_num(cells), resamples.groups, resamples.size)
            sizes = group_sums(is_counted.astype(float), resamples.groups, resamples.size)
            own_means, own_errors, deviations = _studentised(resamples, sums, sizes)
            found.append(
                np.broadcast_arrays(own_means, own_errors, np.count_nonzero(sizes, axis=0))
            )
            largest = np.maximum(largest, deviations.max(axis=1))
    means, errors, groups = np.concatenate(found, axis=1)

    margins = np.full(len(means), np.nan)
    if has_spread(groups.max()):
        critical = np.quantile(largest, 0.95)
        # A cell of a few groups has heavier tails than its resamples can show.
        tail = np.clip(stats.norm.sf(critical), TAILS[0] / len(means), TAILS[0])
        margins = inflation**0.5 * errors * np.maximum(critical, stats.t.isf(tail, groups - 1))
    return np.array([means, means - margins, means + margins])


def _studentised(
    resamples: Resamples, sums: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From [group, cell]: the means, their standard errors, and deviations [resample, cell]."""
    with np.errstate(divide="ignore", invalid="ignore"):
        groups, means = np.count_nonzero(sizes, axis=0), sums.sum(0) / sizes.sum(0)
        residuals = sums - sizes * means
        counts = resamples.drawn(sizes)
        shifts = resamples.drawn(residuals) / counts
        spread = resamples.drawn(residuals**2) + shifts**2 * resamples.drawn(sizes**2)
        spread -= 2 * shifts * resamples.drawn(residuals * sizes)
        # Without this floor, one cell whose spread is all in one group would set every margin.
        errors = np.sqrt(spread.clip(0) + spread[0] / groups) / counts
        deviations = np.nan_to_num(np.abs(shifts[1:]) / errors[1:], posinf=0)
    return means, errors[0], deviations
