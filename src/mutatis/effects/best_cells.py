"""A map's maximum over its columns, averaged over its rows, with an interval that allows for it.

A maximum is too high, since the noise helped to choose it. One whose column is chosen on the other
half of the examples is too low, if anything. An interval that spans both holds the truth.
"""

from typing import NamedTuple

import numpy as np

from mutatis.effects.intervals import Interval
from mutatis.effects.samples import Kind, Sample

_LEAST_SHARE = 0.5  # of the examples, which a column must have for it to be chosen


class Best(NamedTuple):
    """Each is [example, row], and its mean over the examples is that row's."""

    on_all: np.ndarray
    held_out: np.ndarray


def best_columns(values: np.ndarray) -> np.ndarray:
    """[row], from [example, row, column] in which a NaN is not counted."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    means = np.nansum(values, axis=0) / np.maximum(counts, 1)
    least = min(_LEAST_SHARE * len(values), counts.max(initial=0))
    return np.where(counts >= least, means, -np.inf).argmax(1)


def first_half(groups: np.ndarray, seed: int) -> np.ndarray:
    """[example]: whether it is in a random half of the groups. A lone group is."""
    names, numbers = np.unique(groups, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(names)) % 2 == 0)[numbers]


def best_cells(values: np.ndarray, groups: np.ndarray, seed: int = 0) -> Best:
    is_first, rows = first_half(groups, seed), np.arange(values.shape[1])
    held_out = np.empty(values.shape[:2])
    for half in (is_first, ~is_first):
        held_out[half] = values[half][:, rows, best_columns(values[~half])]
    return Best(_filled(values[:, rows, best_columns(values)]), _filled(held_out))


def as_sample(values: np.ndarray, groups: np.ndarray, is_rate: bool = False) -> Sample:
    """Of the mean over rows."""
    means = values.mean(1)
    kind: Kind = "rate" if is_rate and means.min() >= 0 and means.max() <= 1 else "mean"
    return Sample(means, groups, kind)


def spanning(own: Sample, *others: Sample, seed: int = 0) -> Interval:
    """The first one's estimate, within bounds that take in every one's interval."""
    first, *rest = (each.interval(seed) for each in (own, *others))
    low = np.min([each.low for each in (first, *rest)])
    high = np.max([each.high for each in (first, *rest)])
    return Interval(first.value, float(low), float(high))


def _filled(values: np.ndarray) -> np.ndarray:
    """With no NaN, but with each row's mean and, to first order, its variance."""
    is_counted = ~np.isnan(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.nansum(values, axis=0) / is_counted.sum(0)
        return means + np.where(is_counted, values - means, 0) / is_counted.mean(0)
