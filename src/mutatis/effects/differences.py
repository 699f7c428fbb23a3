"""The difference between two runs' estimates, with a 95% interval and a two-sided p-value.

The unit is the group, such as all the pairs of one sentence. docs/comparing.md has the methods.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from mutatis.effects.few_groups import has_spread
from mutatis.effects.intervals import Interval
from mutatis.effects.proportions import proportion_difference
from mutatis.effects.samples import Sample

DRAWS = 10_000
LEAST_P = 1 / (1 + DRAWS)
_DRAWS_AT_ONCE = 250
_TIE = 1e-9  # equal statistics round differently when they are summed in another order
_SIGNS = 1.0 - 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)


@dataclass(frozen=True, slots=True)
class Difference(Interval):
    """The second estimate minus the first. With one group, the bounds and `p` are NaN."""

    p: float


def paired_difference(first: Sample, second: Sample, seed: int = 0) -> Difference:
    """For samples whose rows are the same items, in the same order and groups."""
    inflation = max(first.inflation, second.inflation)
    if first.kind in ("rate", "balanced_rate"):
        changes = second.values * second.weights() - first.values * first.weights()
        most = max(first.weights().max(), second.weights().max())
        found = proportion_difference(changes / most, first.groups, inflation)
        low, high = np.clip(most * np.array([found.low, found.high]), -1, 1).tolist()
    else:
        changes = second.linearised() - first.linearised()
        found = Sample(changes, first.groups, inflation=inflation).interval(seed)
        low, high = found.low, found.high
    p = math.nan if math.isnan(low) else sign_flip_p(changes, first.groups, seed, inflation)
    return Difference(second.estimate - first.estimate, low, high, p)


def unpaired_difference(first: Sample, second: Sample, seed: int = 0) -> Difference:
    """For independent samples. The interval joins their own two, as Newcombe's does."""
    a, b = first.interval(seed), second.interval(seed)
    value = second.estimate - first.estimate
    low = value - math.hypot(b.value - b.low, a.high - a.value)
    high = value + math.hypot(b.high - b.value, a.value - a.low)
    p = math.nan if math.isnan(low) else permutation_p(first, second, seed)
    return Difference(value, low, high, p)


def sign_flip_p(
    changes: ArrayLike, groups: ArrayLike, seed: int = 0, inflation: float = 1
) -> float:
    """How often the sum of `changes` [row] is as far from 0 when each group takes a random sign.

    >>> round(sign_flip_p([1, 1, 1, 1], groups=[0, 0, 1, 1]), 1)
    0.5
    """
    sums = np.bincount(np.unique(np.asarray(groups), return_inverse=True)[1], np.asarray(changes))
    sums, random, totals = sums[sums != 0], np.random.default_rng(seed), np.zeros(DRAWS)
    for eight in np.pad(sums, (0, -len(sums) % 8)).reshape(-1, 8):  # a byte is eight signs
        totals += (_SIGNS @ eight)[random.integers(256, size=DRAWS, dtype=np.uint8)]
    return _share(inflation**0.5 * np.abs(totals) >= abs(sums.sum()) - _TIE * np.abs(sums).sum())


def permutation_p(first: Sample, second: Sample, seed: int = 0) -> float:
    """How often Welch's statistic is as large when whole groups are dealt afresh to the samples.

    The plain difference would reject too often where the smaller sample has the larger spread.
    """
    values = first.linearised(), second.linearised()
    a, b = (np.unique(each.groups, return_inverse=True)[1] for each in (first, second))
    counts, rows = (int(a.max()) + 1, int(b.max()) + 1), np.concatenate(values)
    if not has_spread(min(counts)):
        return math.nan
    if np.ptp(rows) <= 1e-12 * np.abs(rows).max():
        return 1.0
    groups = np.concatenate([a, b + counts[0]])
    sums, sizes = np.bincount(groups, (rows - rows.mean()) / rows.std()), np.bincount(groups)
    moments = np.column_stack([sums, sizes, sums**2, sums * sizes, sizes**2])

    def welch(own: np.ndarray) -> np.ndarray:
        means, variance = [], 1e-10  # the floor lets samples with no spread be ranked
        for (s, n, ss, sn, nn), count in zip(
            (own.T, (moments.sum(0) - own).T), counts, strict=True
        ):
            means.append(mean := s / n)
            variance += (ss - 2 * mean * sn + mean**2 * nn).clip(0) / n**2 * count / (count - 1)
        return np.abs(means[1] - means[0]) / np.sqrt(variance)

    dealt = [np.unpackbits(d, axis=1, count=len(sums)) @ moments for d in _deals(*counts, seed)]
    observed = welch(moments[: counts[0]].sum(0)) / max(first.inflation, second.inflation) ** 0.5
    return _share(welch(np.concatenate(dealt)) >= observed * 0.9999 - _TIE)


def holm(p: ArrayLike) -> np.ndarray:
    """P-values adjusted for the number of tests. A NaN is no test, and stays NaN.

    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    adjusted = np.array(p, dtype=np.float64)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


@lru_cache(maxsize=2)
def _deals(first: int, second: int, seed: int) -> list[np.ndarray]:
    """Batches of [draw, group] bits, set for the first sample. Every metric of a run uses them."""
    random = np.random.default_rng(seed)
    batch = np.tile(np.arange(first + second) < first, (_DRAWS_AT_ONCE, 1))
    return [np.packbits(random.permuted(batch, axis=1), 1) for _ in range(DRAWS // _DRAWS_AT_ONCE)]


def _share(is_as_extreme: np.ndarray) -> float:
    """The data count as one more draw, so that no p-value is 0."""
    return float(1 + is_as_extreme.sum()) / (1 + len(is_as_extreme))
