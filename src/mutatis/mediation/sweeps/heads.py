"""The paper's head experiment: every head alone, every layer, and all heads together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import Kind
from mutatis.mediation.sweeps.runner import Runner, Work
from mutatis.mediation.tasks.examples import Example
from mutatis.mediation.tasks.metrics import Metric, effect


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

    @staticmethod
    def plan(runner: Runner, examples: Sequence[Example], kind: Kind) -> dict[str, list[Work]]:
        patches = head_patches(runner, kind)
        return {
            "Total effects": runner.plan(examples, "totals"),
            "Indirect effects": runner.plan(examples, patches),
            "Direct effects": runner.plan([each.reversed() for each in examples], patches),
        }

    @classmethod
    def of(cls, measured: Mapping[str, list[np.ndarray]], shape: tuple[int, int]) -> Self:
        """From the result of each batch of `plan`."""
        totals, indirect, direct = (
            np.concatenate(measured[f"{name} effects"]) for name in ("Total", "Indirect", "Direct")
        )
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
