"""Every way to find a feature's direction in pairs of vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from concept_erasure import LeaceEraser
from torch import Tensor
from torch.nn.functional import normalize

from mutatis.directions.direction import Direction
from mutatis.effects.estimators import Estimates, estimate, individual_effects
from mutatis.effects.geometry import principal_components
from mutatis.mediation.sites import Site
from mutatis.probes.classifiers import LogisticProbe, Probe

NATURAL = ("correlational", "naive")
"""The methods that see only the original texts, and so need both values among those."""


@dataclass(frozen=True)
class Fitter:
    """A direction's first vector is as long as the paired estimate, and points to the first value.

    LEACE's is left as it comes.
    """

    site: Site
    vectors: Tensor
    """[pair, side, width]"""
    labels: Tensor
    """[pair]: 1 if the original has the first value, and its counterfactual the second."""
    C: float = 1.0
    seed: int = 0

    @property
    def varies_naturally(self) -> bool:
        return len(self.labels.unique()) == 2

    @property
    def length(self) -> float:
        """Of the paired estimate: how far the feature moves a vector on average."""
        return float(self._estimates.paired.vector.norm())

    @cached_property
    def causal(self) -> Probe:
        return self._probe(self.vectors.flatten(0, 1), self._both_labels)

    @cached_property
    def correlational(self) -> Probe:
        return self._probe(self.vectors[:, 0], self.labels)

    def direction(self, method: str) -> Direction:
        if method == "leace":
            return self._leace()
        vector = _VECTORS[method](self)
        return Direction(
            *self.site, self.length * normalize(vector, dim=0), origin={"method": method}
        )

    def spanning(self, method: str, basis: Tensor) -> Direction:
        return spanning(method, basis, self.direction("paired"))

    @cached_property
    def _estimates(self) -> Estimates:
        return estimate([self.vectors], self.labels)

    @property
    def _both_labels(self) -> Tensor:
        return torch.column_stack([self.labels, 1 - self.labels]).flatten()

    def _probe(self, vectors: Tensor, labels: Tensor) -> Probe:
        probe = LogisticProbe(self.C, self.seed)
        probe.learn(vectors, labels)
        return probe

    def _component_of_effects(self) -> Tensor:
        return principal_components(individual_effects(self.vectors, self.labels)).directions[0]

    def _component_of_vectors(self) -> Tensor:
        vectors = self.vectors.flatten(0, 1).double()
        first = principal_components(vectors - vectors.mean(0)).directions[0]
        return first if first @ self._estimates.paired.vector >= 0 else -first

    def _leace(self) -> Direction:
        """The least change after which no linear probe can read the feature."""
        vectors = self.vectors.flatten(0, 1).double()
        eraser = LeaceEraser.fit(vectors, self._both_labels.double())
        direction = Direction(*self.site, eraser.proj_left.T, origin={"method": "leace"})
        return replace(direction, readers=eraser.proj_right.float(), centre=eraser.bias.float())


_VECTORS: dict[str, Callable[[Fitter], Tensor]] = {
    "paired": lambda fitter: fitter._estimates.paired.vector,
    "naive": lambda fitter: fitter._estimates.naive.vector,
    "correlational": lambda fitter: fitter.correlational.get_buffer("weight"),
    "causal": lambda fitter: fitter.causal.get_buffer("weight"),
    "pc1": Fitter._component_of_effects,
    "pca": Fitter._component_of_vectors,
}
_VECTORS |= {"mean": _VECTORS["paired"], "probe": _VECTORS["causal"]}  # CausalGym's names


def spanning(method: str, basis: Tensor, paired: Direction) -> Direction:
    """From orthonormal rows, turned so that the first has their part of the `paired` estimate."""
    effect = paired.vectors[0].double()
    inside = basis.double() @ effect
    turn = torch.linalg.qr(torch.column_stack([inside, torch.eye(len(basis))])).Q.T
    turn[0] *= -1 if turn[0] @ inside < 0 else 1
    vectors = effect.norm() * turn @ basis.double()
    return Direction(paired.site, paired.layer, vectors, origin={"method": method})
