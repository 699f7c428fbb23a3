"""The average treatment effect of a contrast on any outcome (Amini et al., §4).

Effects are the contrast's first value minus its second. Outcomes are [pair, side, width]
with the original first, and a label is 1 where the original has the first value.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mutatis.effects.halves import bias, halves, halves_of, margin
from mutatis.effects.intervals import Corrected, Interval, percentile_interval


@dataclass(frozen=True)
class Mean:
    """A mean of vectors, kept by group so that any half of the groups gives its own."""

    sums: Tensor  # [group, width]
    sizes: Tensor  # [group]
    halves: Tensor  # [half, group], as `halves` gives them

    @cached_property
    def totals(self) -> Tensor:
        """[half, width]"""
        own = self.sizes > 0  # most groups are another class's, or another corpus's
        return self.halves[:, own] @ self.sums[own]

    def dot(self, other: "Mean") -> Tensor:
        """[half], unbiased: a group's product with itself, which holds the noise, is left out."""
        same = self.halves @ _row_products(self.sums, other.sums)
        products = (self.halves @ self.sizes) * (self.halves @ other.sizes)
        products -= self.halves @ (self.sizes * other.sizes)
        total = _row_products(self.totals, other.totals) - same
        return (total / products).where(products > 0, torch.nan)


def _row_products(a: Tensor, b: Tensor) -> Tensor:
    return torch.from_numpy(np.einsum("ij,ij->i", a.numpy(), b.numpy()))


@dataclass(frozen=True)
class Estimate:
    """A sum of means, each with its sign."""

    terms: tuple[tuple[int, Mean], ...]

    @property
    def vector(self) -> Tensor:
        """NaN if a class is absent."""
        means = [sign * m.sums.sum(dim=0) / m.sizes.sum() for sign, m in self.terms]
        return torch.stack(means).sum(dim=0)

    @property
    def groups(self) -> int:
        """Of its rarest class."""
        return min(int(mean.sizes.count_nonzero()) for _, mean in self.terms)

    def dot(self, other: "Estimate") -> np.ndarray:
        terms = product(self.terms, other.terms)
        return np.sum([s * t * a.dot(b).numpy() for (s, a), (t, b) in terms], axis=0)


@dataclass(frozen=True)
class Estimates:
    paired: Estimate
    naive: Estimate


def individual_effects(outcomes: Tensor, labels: Tensor) -> Tensor:
    """Δ = outcome(first value) − outcome(second value), for each pair: [pair, width].

    >>> individual_effects(torch.tensor([[[5.0], [3.0]], [[1.0], [4.0]]]), torch.tensor([1, 0]))
    tensor([[2.],
            [3.]])
    """
    return (outcomes[:, 0] - outcomes[:, 1]) * (2 * labels[:, None] - 1)


def with_rows(batches: Iterable[Tensor]) -> Iterator[tuple[slice, Tensor]]:
    """Each batch, with the rows of the whole that it holds."""
    start = 0
    for batch in batches:
        yield slice(start, start := start + len(batch)), batch


def class_halves(labels: np.ndarray, groups: np.ndarray, seed: int = 0) -> np.ndarray:
    """`halves` that divide each class evenly. Corpora can be told apart by further labels."""
    rarity = np.bincount(labels).argsort().argsort()[labels]
    strata = np.full(groups.max() + 1, rarity.max())
    np.minimum.at(strata, groups, rarity)
    return halves(strata, seed)


def estimate(
    batches: Iterable[Tensor],
    labels: Tensor,
    groups: np.ndarray | None = None,
    halved: np.ndarray | None = None,
) -> Estimates:
    """Paired: the mean of Δ. Naive: the difference between the class means of the originals.

    Intervals need each pair's group and `class_halves`. Estimates to be compared must share both.
    """
    group = torch.zeros_like(labels) if groups is None else torch.as_tensor(groups)
    weights = torch.as_tensor(np.ones((1, 1)) if halved is None else halved).double()
    size = weights.shape[1]
    cell = group + size * (1 - labels)  # the first value's groups, and then the second's
    effects = originals = torch.zeros(0)
    for rows, outcomes in with_rows(each.double() for each in batches):
        if not rows.start:
            effects, originals = (outcomes.new_zeros(n * size, outcomes.shape[2]) for n in (1, 2))
        effects.index_add_(0, group[rows], individual_effects(outcomes, labels[rows]))
        originals.index_add_(0, cell[rows], outcomes[:, 0])
    sizes = cell.bincount(minlength=2 * size).double()
    # What both classes share cancels in the estimate, but would add noise to its products.
    originals -= sizes[:, None] * originals.sum(dim=0) / len(labels)
    first, second = map(Mean, originals.split(size), sizes.split(size), (weights, weights))
    paired = Mean(effects, first.sizes + second.sizes, weights)
    return Estimates(Estimate(((1, paired),)), Estimate(((1, first), (-1, second))))


def cosine(a: Tensor, b: Tensor) -> Tensor:
    """Along the last axis; NaN for a zero vector, which has no direction."""
    return ((a * b).sum(dim=-1) / (a.norm(dim=-1) * b.norm(dim=-1))).clamp(-1, 1)


def norm_interval(estimate: Estimate) -> Corrected:
    squares = estimate.dot(estimate)
    width = margin(squares, estimate.groups)
    low, high = np.sqrt(np.clip([squares[0] - width, squares[0] + width], 0, None)).tolist()
    corrected = float(np.sqrt(squares[0])) if squares[0] > 0 else np.nan
    return Corrected(corrected, low, high, float(estimate.vector.norm()))


def cosine_interval(a: Estimate, b: Estimate) -> Corrected:
    """Null where either vector cannot be told from noise."""
    sample, (ab, aa, bb) = float(cosine(a.vector, b.vector)), (a.dot(b), a.dot(a), b.dot(b))
    if not (aa[0] > 0 and bb[0] > 0):
        return Corrected(np.nan, np.nan, np.nan, sample)
    scale = np.sqrt(aa[0] * bb[0])
    value = ab[0] / scale
    # To first order, since a half's own squared norm may be negative.
    linear = ab / scale - np.clip(value, -1, 1) * (aa / aa[0] + bb / bb[0]) / 2
    return _clipped(sample, value, margin(linear, min(a.groups, b.groups)), -1)


def mean_cosine(effects: Tensor, groups: np.ndarray, seed: int = 0) -> Corrected:
    """Of each effect [pair, width] that is not zero with the mean of all, which it is part of."""
    chosen, effects = torch.from_numpy(halves_of(groups, seed)).double(), effects.double()
    totals = chosen @ normalize(effects) * normalize(chosen @ effects)
    means = totals.sum(dim=1) / (chosen @ effects.any(dim=1).double())
    return extrapolated(means, len(set(groups)), -1)


def extrapolated(values: Tensor, groups: int, least: float) -> Corrected:
    """From a statistic on each of the `halves`, which lies between `least` and 1."""
    sample, on_halves = float(values[0]), values.numpy()
    width = margin(on_halves, groups, is_unbiased=False)
    found = _clipped(sample, sample - bias(on_halves), width, least)
    # The spread shrinks towards 1, so a lower truth would have had more than the sample shows.
    further = np.fmin(width, width**2 / max(2 * (1 - sample), 1e-15))
    return replace(found, low=float(np.maximum(found.low - further, least)))


def _clipped(sample: float, value: float, width: float, least: float) -> Corrected:
    # An estimate past the end keeps its width, so that noise never reads as certainty.
    value = np.clip(value, least, 1)
    low, high = np.clip([value - width, value + width], least, 1).tolist()
    return Corrected(float(value), low, high, sample)


def random_directions(count: int, width: int, seed: int = 0) -> Tensor:
    """Unit vectors [count, width], uniform on the sphere."""
    generator = torch.Generator().manual_seed(seed)
    directions = torch.randn(count, width, dtype=torch.float64, generator=generator)
    return directions / directions.norm(dim=1, keepdim=True)


def chance_range(values: Tensor) -> Interval:
    """The mean over random directions, and the range that holds 95% of them."""
    return percentile_interval(torch.cat([values.mean(dim=0, keepdim=True), values]).numpy())
