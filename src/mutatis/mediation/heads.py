"""The paper's head experiment: every head alone, every layer, and all heads together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mutatis.mediation.examples import Example
from mutatis.mediation.metrics import Metric, effect
from mutatis.mediation.runner import Runner
from mutatis.mediation.sites import Kind, Patches, grid


@dataclass(frozen=True)
class HeadSweep:
    """Log-odds, from which `effects` gives any metric with no further run."""

    totals: np.ndarray
    """[example, 2]: on the original and on the counterfactual."""
    indirect: np.ndarray
    """[example, patch]: on the original, with heads from the counterfactual."""
    direct: np.ndarray
    """[example, patch]: on the counterfactual, with heads from the original."""
    shape: tuple[int, int]

    @classmethod
    def measure(cls, runner: Runner, examples: Sequence[Example], kind: Kind) -> Self:
        patches = head_patches(runner, kind)
        totals = runner.totals(examples)
        indirect = runner.sweep(examples, patches, "Indirect effects")
        direct = runner.sweep([each.reversed() for each in examples], patches, "Direct effects")
        shape = grid(runner.engine.model, kind)
        return cls(totals, totals[:, :1] + indirect, totals[:, 1:] + direct, shape)

    def effects(self, metric: Metric = "ratio") -> dict[str, np.ndarray]:
        """`te`, `nie_all` and `nde_all` [example]; `nie_layer` and `nde_layer` [example, layer];
        `nie` and `nde` [example, layer, head]."""
        before, heads = self.totals[:, 0], self.shape[0] * self.shape[1]
        found = {"te": effect(metric, before, self.totals[:, 1])}
        for name, after in (("nie", self.indirect), ("nde", self.direct)):
            values = effect(metric, before, after)
            found[name] = values[:, :heads].reshape(-1, *self.shape)
            found[f"{name}_layer"] = values[:, heads:-1]
            found[f"{name}_all"] = values[:, -1]
        return found


def head_patches(runner: Runner, kind: Kind) -> Patches:
    """One list for every analysis, so that they share saved results."""
    model = runner.engine.model
    return Patches.each(model, kind) + Patches.layers(model, kind) + Patches.everything(model, kind)
