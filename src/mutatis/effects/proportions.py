"""Intervals of accuracies and other proportions, which stay honest at 0 and 1.

Resampling cannot show an error that the sample lacks. So each bound imagines one more group, of
typical size, at its own end of the scale, and takes a quantile of the beta distribution with the
mean and variance that result. For independent rows that is Clopper and Pearson's interval at 0
and 1, and it nears Jeffreys's away from them.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from mutatis.effects.few_groups import has_spread
from mutatis.effects.intervals import TAILS, Interval

_UNDEFINED = Interval(np.nan, np.nan, np.nan)


def proportion(
    values: ArrayLike,
    groups: ArrayLike,
    classes: ArrayLike | None = None,
    inflation: float = 1,
    among: int = 1,
) -> Interval:
    """The mean of `values` [row], each from 0 to 1. With `classes`, every class weighs the same.

    `inflation` multiplies the variance, here and below. The interval of one that is the best
    `among` several allows for that choice, by Bonferroni's rule.
    """
    values = np.asarray(values, dtype=np.float64)
    if not len(values):
        return _UNDEFINED
    means, residuals, sizes = _by_class(values, groups, classes)
    return _beta(
        means.mean(), inflation**0.5 * residuals / len(means), sizes / len(means), among=among
    )


def proportion_difference(values: ArrayLike, groups: ArrayLike, inflation: float = 1) -> Interval:
    """The mean of paired differences, each from -1 to 1."""
    values = np.asarray(values, dtype=np.float64)
    if not len(values):
        return _UNDEFINED
    (mean,), residuals, sizes = _by_class((1 + values) / 2, groups, None)
    found = _beta(mean, inflation**0.5 * residuals, sizes, rare=float(np.abs(values).mean()))
    return Interval(float(values.mean()), 2 * found.low - 1, 2 * found.high - 1)


def auc(
    scores: np.ndarray, labels: np.ndarray, groups: ArrayLike, inflation: float = 1
) -> Interval:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    positive = labels == 1
    if positive.all() or not positive.any():
        return _UNDEFINED
    # DeLong's placements: the share of the other class that each row is on the right side of.
    placements = stats.rankdata(scores).astype(np.float64)
    for rows in (positive, ~positive):
        placements[rows] = (placements[rows] - stats.rankdata(scores[rows])) / (~rows).sum()
    placements[~positive] = 1 - placements[~positive]
    means, residuals, sizes = _by_class(placements, groups, labels)
    return _beta(means[0], inflation**0.5 * residuals, sizes / 2)


def _by_class(
    values: np.ndarray, groups: ArrayLike, classes: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's mean; each group's pull on their sum; and its shares [class, group] of them."""
    group = np.unique(np.asarray(groups), return_inverse=True)[1]
    kind = np.unique(np.zeros(len(values)) if classes is None else classes, return_inverse=True)[1]
    counts = np.bincount(kind)
    means, sizes = np.bincount(kind, values) / counts, np.zeros((len(counts), group.max() + 1))
    np.add.at(sizes, (kind, group), 1 / counts[kind])
    return means, np.bincount(group, (values - means[kind]) / counts[kind]), sizes


def _beta(
    value: float,
    residuals: np.ndarray,
    sizes: np.ndarray,
    rare: float | None = None,
    among: int = 1,
) -> Interval:
    """`rare` is the share of rows that give the spread: by default, those of the rarer outcome."""
    value = float(np.clip(value, 0, 1))
    if not has_spread(groups := np.count_nonzero(sizes, axis=1).min()):
        return Interval(value, np.nan, np.nan)
    if len(sizes) > 1:  # a small class's spread is itself uncertain
        residuals = residuals * stats.t.ppf(TAILS[1], groups - 1) / stats.norm.ppf(TAILS[1])
    extra = (sizes.sum(0) ** 2).sum()  # the weight of the group that a random row is in
    seen = (min(value, 1 - value) if rare is None else rare) / extra
    own_end = 0.5 + 2 / (4 + seen)  # the more such groups were seen, the more evenly it is split
    bounds, tails = [], (TAILS[0] / among, 1 - TAILS[0] / among)
    for tail, ones in zip(tails, (1 - own_end, own_end), strict=True):
        mean = (value + extra * ones) / (1 + extra)
        imagined = ones * (1 - ones) + (value - ones) ** 2 / (1 + extra)
        variance = ((residuals**2).sum() + extra**2 * imagined) / ((1 + extra) * (1 + 2 * extra))
        total = mean * (1 - mean) / variance - 1 if variance else 0
        bounds.append(stats.beta.ppf(tail, mean * total, (1 - mean) * total) if total > 0 else mean)
    return Interval(value, min(float(bounds[0]), value), max(float(bounds[1]), value))
