"""The average treatment effect of gender or number on any outcome (Amini et al., §4).

Effects are masculine minus feminine, and singular minus plural. Outcomes are [pair, side, width]
with the original first, and a label is 1 where the original is masculine or singular.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mutatis.effects.intervals import Interval, Resamples, percentile_interval, reflected_interval


@dataclass(frozen=True)
class Estimates:
    """[resample, width]. Row 0 is the estimate; the others give its intervals."""

    paired: Tensor
    naive: Tensor  # NaN where the originals lack a class


def individual_effects(outcomes: Tensor, labels: Tensor) -> Tensor:
    """Δ = outcome(masculine) − outcome(feminine), for each pair: [pair, width].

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


def estimate(batches: Iterable[Tensor], labels: Tensor, resamples: Resamples) -> Estimates:
    """Paired: the mean of Δ. Naive: the difference between the class means of the originals."""
    sums, counts = torch.zeros(()), torch.zeros(())
    for rows, outcomes in with_rows(batches):
        outcomes, weights = outcomes.double(), torch.from_numpy(resamples.weights(rows))
        first, second = labels[rows] == 1, labels[rows] == 0
        terms = [
            (weights, individual_effects(outcomes, labels[rows])),
            (weights[:, first], outcomes[first, 0]),
            (weights[:, second], outcomes[second, 0]),
        ]
        sums = sums + torch.stack([w @ values for w, values in terms])
        counts = counts + torch.stack([w.sum(dim=1, keepdim=True) for w, _ in terms])
    paired, first_mean, second_mean = sums / counts
    return Estimates(paired, first_mean - second_mean)


def cosine(a: Tensor, b: Tensor) -> Tensor:
    """Along the last axis; NaN for a zero vector, which has no direction."""
    return ((a * b).sum(dim=-1) / (a.norm(dim=-1) * b.norm(dim=-1))).clamp(-1, 1)


def cosine_interval(a: Tensor, b: Tensor) -> Interval:
    """Between two resampled vectors, each [resample, width]."""
    # On Fisher's scale the spread does not shrink towards 1, so it can be reflected.
    fisher = torch.atanh(cosine(a, b).double().clamp(-1 + 1e-15, 1 - 1e-15))
    interval = reflected_interval(fisher.numpy(), -np.inf, np.inf)
    return Interval(*np.tanh([interval.value, interval.low, interval.high]).tolist())


def random_directions(count: int, width: int, seed: int = 0) -> Tensor:
    """Unit vectors [count, width], uniform on the sphere."""
    generator = torch.Generator().manual_seed(seed)
    directions = torch.randn(count, width, dtype=torch.float64, generator=generator)
    return directions / directions.norm(dim=1, keepdim=True)


def chance_range(values: Tensor) -> Interval:
    """The mean over random directions, and the range that holds 95% of them."""
    return percentile_interval(torch.cat([values.mean(dim=0, keepdim=True), values]).numpy())
