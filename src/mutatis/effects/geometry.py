"""Principal components of pair-centred vectors (Amini et al., §7.1).

Centring a pair on its mean leaves +Δ/2 and −Δ/2, so the covariance is proportional to Σ Δ Δᵀ.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mutatis.effects.estimators import chance_range, cosine, extrapolated, random_directions
from mutatis.effects.halves import halves_of
from mutatis.effects.intervals import RESAMPLES, Interval

_MOST_ITERATIONS = 50


@dataclass(frozen=True)
class PrincipalComponents:
    directions: Tensor  # [component, width], the largest first, each on the side of the mean effect
    variance: Tensor  # [component], as shares of the whole

    def variance_along(self, directions: Tensor) -> Tensor:
        """The share of variance along unit vectors [count, width]."""
        return (directions @ self.directions.T).square() @ self.variance


def principal_components(effects: Tensor) -> PrincipalComponents:
    """From individual effects [pair, width].

    >>> pca = principal_components(torch.tensor([[3.0, 0.0], [0.0, 1.0]]))
    >>> pca.variance.tolist(), pca.directions[0].abs().tolist()
    ([0.9, 0.1], [1.0, 0.0])
    """
    effects = effects.double()
    values, vectors = torch.linalg.eigh(effects.T @ effects)
    values, directions = values.flip(0).clamp(min=0), vectors.T.flip(0)
    signs = torch.where(directions @ effects.sum(dim=0) < 0, -1.0, 1.0)
    return PrincipalComponents(directions * signs[:, None], values / values.sum())


def first_component_scores(
    effects: Tensor, pca: PrincipalComponents, groups: np.ndarray, seed: int = 0
) -> dict[str, Interval]:
    chosen, count = torch.from_numpy(halves_of(groups, seed)).double(), len(set(groups))
    first, shares = first_components(effects, pca.directions[0], chosen)
    random = random_directions(RESAMPLES, effects.shape[1], seed)
    return {
        "pc1/variance": extrapolated(shares, count, 0),
        "pc1/cosine_paired": extrapolated(cosine(first, chosen @ effects.double()).abs(), count, 0),
        "random/variance": chance_range(pca.variance_along(random)),
    }


def first_components(effects: Tensor, start: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """The first component [subset, width] and its share of variance, in subsets [subset, pair].

    Power iteration from `start`, the whole's first component, solves all subsets at once without
    a covariance matrix for each.
    """
    effects, chosen = effects.double(), chosen.double()
    trace = chosen @ effects.square().sum(dim=1)
    directions, shares = start.expand(len(chosen), -1), torch.zeros(len(chosen))
    for _ in range(_MOST_ITERATIONS):
        product = (chosen * (directions @ effects.T)) @ effects
        lengths = product.norm(dim=1)
        directions, previous, shares = product / lengths[:, None], shares, lengths / trace
        if not ((shares - previous).abs() > 1e-6).any():
            break
    return directions, shares
