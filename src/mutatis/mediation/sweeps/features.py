"""The effects of a dictionary's features. Only those that change cost a pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from mutatis.mediation.dictionary import ERROR, Dictionary
from mutatis.mediation.engines import ReferenceEngine
from mutatis.mediation.hooks import record
from mutatis.mediation.intervention import Basis, Intervention
from mutatis.mediation.outcomes.passes import run_plainly, tokens_of
from mutatis.mediation.sites import Site, grid
from mutatis.mediation.sources import Source
from mutatis.mediation.tasks.examples import Example

WHOLES = ("nie_all", "nie_error", "nie_site")
"""All features together, the reconstruction's error, and both."""


@dataclass(frozen=True, eq=False)
class _Gated(Source):
    """Each feature goes a part of the way to the counterfactual's, for the gradient of that."""

    reads_counterfactual = True
    dictionary: Dictionary
    gates: Tensor

    def value(self, site: Site, own: Tensor, counterfactual: Tensor) -> Tensor:
        changes = self.dictionary.encode(counterfactual) - self.dictionary.encode(own)
        return own + (changes * self.gates.to(own)) @ self.dictionary.vectors(own.shape[-1]).to(own)


@dataclass(frozen=True)
class FeatureSweep:
    """Each method gives shifts in one example's outcome."""

    engine: ReferenceEngine
    dictionary: Dictionary

    @property
    def site(self) -> Site:
        return Site(self.dictionary.site, self.dictionary.layer)

    @property
    def vectors(self) -> Tensor:
        return self.dictionary.vectors(grid(self.engine.model, self.site.kind)[1])

    def exact(self, example: Example, among: Tensor | None = None) -> Tensor:
        """[feature], for all features or those of a mask."""
        changed = self.changed(example)
        features = (changed if among is None else changed & among).nonzero()[:, 0]
        shifts = torch.zeros(len(changed), dtype=torch.float64)
        shifts[features] = self._sweep(example, [(each,) for each in features.tolist()])
        return shifts

    def screened(self, example: Example) -> Tensor:
        """[feature], to first order, from one gradient."""
        gates = torch.zeros(len(self.vectors), requires_grad=True)
        patch = [Intervention(self.site, source=_Gated(self.dictionary, gates))]
        with torch.enable_grad():
            shift = self.engine.sweep([example], [patch]).sum()
        return (
            torch.autograd.grad(shift, gates)[0] if shift.requires_grad else gates.detach()
        ).double()

    def wholes(self, example: Example) -> Tensor:
        """In the order of `WHOLES`."""
        features = tuple(range(len(self.vectors)))
        return self._sweep(example, [features, (ERROR,), (*features, ERROR)])

    @torch.no_grad()
    def changed(self, example: Example) -> Tensor:
        """[feature]: whether it differs between the two texts at any token that is patched."""
        model, changed = self.engine.model, torch.zeros(len(self.vectors), dtype=torch.bool)
        for run in example.passes:
            # A decoder's shared opening is the same in both, but for rounding.
            first = run.shared_opening if model.is_decoder else 0
            own = tokens_of(model, self.site, run.original)
            pairs = [
                x for x in run.pairs(self.site.kind) if max(own.start, first) <= x[0] < own.stop
            ]
            codes = []
            for side, text in enumerate(run.texts):
                with self.engine.computing(), record(model, [self.site]) as seen:
                    run_plainly(model, [text])
                start = tokens_of(model, self.site, text).start
                values = seen[self.site][0, [pair[side] - start for pair in pairs]]
                codes.append(self.dictionary.encode(values))
            changed |= (codes[0] != codes[1]).any(0).cpu()
        return changed

    def _sweep(self, example: Example, sets: Sequence[tuple[int, ...]]) -> Tensor:
        bases = (Basis(units, dictionary=self.dictionary) for units in sets)
        return self.engine.sweep([example], [[Intervention(self.site, basis=x)] for x in bases])[0]
