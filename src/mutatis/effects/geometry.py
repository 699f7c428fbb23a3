"""Principal components of pair-centred vectors (Amini et al., §7.1).

Centring a pair on its mean leaves +Δ/2 and −Δ/2, so the covariance is proportional to Σ Δ Δᵀ.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from mutatis.effects.estimators import with_rows
from mutatis.effects.intervals import Resamples

_MOST_ITERATIONS = 50


@dataclass(frozen=True)
class PrincipalComponents:
    directions: Tensor  # [component, width], the largest first, each on the side of the mean effect
    variance: Tensor  # [component], as shares of the whole

    def variance_along(self, directions: Tensor) -> Tensor:
        """The share of variance along unit vectors [count, width]."""
        return (directions @ self.directions.T).square() @ self.variance


def principal_components(effects: Iterable[Tensor]) -> PrincipalComponents:
    """From batches of individual effects [pair, width].

    >>> pca = principal_components([torch.tensor([[3.0, 0.0], [0.0, 1.0]])])
    >>> pca.variance.tolist(), pca.directions[0].abs().tolist()
    ([0.9, 0.1], [1.0, 0.0])
    """
    scatter, total = torch.zeros(()), torch.zeros(())
    for batch in effects:
        batch = batch.double()
        scatter, total = scatter + batch.T @ batch, total + batch.sum(dim=0)
    values, vectors = torch.linalg.eigh(scatter)
    values, directions = values.flip(0).clamp(min=0), vectors.T.flip(0)
    signs = torch.where(directions @ total < 0, -1.0, 1.0)
    return PrincipalComponents(directions * signs[:, None], values / values.sum())


def resampled_first_component(
    effects: Callable[[], Iterable[Tensor]], start: Tensor, resamples: Resamples
) -> tuple[Tensor, Tensor]:
    """The first component [resample, width] and its share of variance [resample].

    Power iteration from `start`, the data's own first component, solves all resamples at once
    without a covariance matrix for each. `effects()` gives the batches anew for each iteration.
    """
    directions, shares = start.expand(len(resamples), -1), torch.zeros(len(resamples))
    for _ in range(_MOST_ITERATIONS):
        product, trace = torch.zeros(()), torch.zeros(())
        for rows, batch in with_rows(effects()):
            batch, weights = batch.double(), torch.from_numpy(resamples.weights(rows))
            product = product + (weights * (directions @ batch.T)) @ batch
            trace = trace + weights @ batch.square().sum(dim=1)
        lengths = product.norm(dim=1)
        directions, previous, shares = product / lengths[:, None], shares, lengths / trace
        if not ((shares - previous).abs() > 1e-6).any():
            break
    return directions, shares
