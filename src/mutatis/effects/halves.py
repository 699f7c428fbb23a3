"""Intervals of statistics in many dimensions, from random halves of the groups.

Noise lengthens an estimated vector, shrinks a cosine and inflates a top eigenvalue. The bootstrap
adds that bias again, and counts the noise's own square three times. Halves repeat no group.
"""

import numpy as np
from scipy import stats

from mutatis.effects.few_groups import has_spread
from mutatis.effects.intervals import TAILS

SPLITS = 200


def halves(strata: np.ndarray, seed: int = 0) -> np.ndarray:
    """[1 + 2 * split, group], boolean: all groups, then some halves, then their complements.

    Groups that have the same one of `strata` are dealt evenly, so a rare class is halved too.
    """
    order = np.argsort(strata + np.random.default_rng(seed).random((SPLITS, len(strata))))
    first = order.argsort() % 2 == 0
    return np.concatenate([np.ones_like(first[:1]), first, ~first])


def halves_of(groups: np.ndarray, seed: int = 0) -> np.ndarray:
    """`halves` as [half, row], from each row's group."""
    names, numbers = np.unique(groups, return_inverse=True)
    return halves(np.zeros(len(names)), seed)[:, numbers]


def bias(values: np.ndarray) -> float:
    """Of a statistic given on each of `halves`. One that falls as 1/n is doubled on a half."""
    return float(np.mean(defined) - values[0]) if len(defined := _splits(values)) else np.nan


def margin(values: np.ndarray, groups: int, is_unbiased: bool = True) -> float:
    """Half the width of the interval, from the statistic on each of `halves`."""
    if not has_spread(groups) or len(splits := _splits(values)) < 2:
        return np.nan
    first, second = splits.T
    # The difference has the second-order variance twice, and the mean has it alone.
    variance, second_order = np.mean((first - second) ** 2) / 4, np.var((first + second) / 2)
    # Taking away a bias adds a variance of that order.
    variance = max(variance + (-1 if is_unbiased else 1) * second_order, second_order / 2)
    return float(stats.t.ppf(TAILS[1], groups - 1) * np.sqrt(variance))


def _splits(values: np.ndarray) -> np.ndarray:
    """[split, 2], without those in which a half lacks a class."""
    splits = values[1:].reshape(2, -1).T
    return splits[np.isfinite(splits).all(axis=1)]
