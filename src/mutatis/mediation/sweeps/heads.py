"""The paper's head experiment: every head alone, every layer, and all heads together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mutatis.mediation.intervention import Patch
from mutatis.mediation.outcomes.metrics import effect
from mutatis.mediation.sites import Kind
from mutatis.mediation.sources import COUNTERFACTUAL, Source
from mutatis.mediation.sweeps.patches import each_layer, each_unit, everything
from mutatis.mediation.sweeps.runner import Runner, Work
from mutatis.mediation.tasks.examples import Example
from mutatis.models.loading import LanguageModel

TOTAL, INDIRECT, DIRECT = "Total effects", "Indirect effects", "Direct effects"


@dataclass(frozen=True)
class HeadSweep:
    """Outcomes, from which `effects` gives any metric with no further run."""

    totals: np.ndarray
    """[example, 2]: on the original and on the counterfactual."""
    indirect: np.ndarray
    """[example, patch]: on the original, with heads from the source."""
    direct: np.ndarray | None
    """[example, patch]: on the counterfactual, with heads from the original."""
    shape: tuple[int, int]

    @staticmethod
    def plan(
        runner: Runner, examples: Sequence[Example], kind: Kind, source: Source = COUNTERFACTUAL
    ) -> dict[str, list[Work]]:
        """All but the `TOTAL` stage. Only the counterfactual as a source has a direct effect."""
        patches = head_patches(runner.engine.model, kind, source)
        stages = {INDIRECT: runner.plan(examples, patches)}
        if source == COUNTERFACTUAL:
            stages[DIRECT] = runner.plan([each.reversed() for each in examples], patches)
        return stages

    @classmethod
    def of(cls, measured: Mapping[str, list[np.ndarray]], shape: tuple[int, int]) -> Self:
        """From the result of each batch of each stage."""
        totals, direct = np.concatenate(measured[TOTAL]), None
        if DIRECT in measured:
            direct = totals[:, 1:] + np.concatenate(measured[DIRECT])
        return cls(totals, totals[:, :1] + np.concatenate(measured[INDIRECT]), direct, shape)

    def effects(self, metric: str) -> dict[str, np.ndarray]:
        """`te`, `nie_all` and `nde_all` [example]; `nie_layer` and `nde_layer` [example, layer];
        `nie` and `nde` [example, layer, head]."""
        before, heads = self.totals[:, 0], self.shape[0] * self.shape[1]
        found = {"te": effect(metric, before, self.totals[:, 1])}
        for name, after in (("nie", self.indirect), ("nde", self.direct)):
            if after is not None:
                values = effect(metric, before, after)
                found[name] = values[:, :heads].reshape(-1, *self.shape)
                found[f"{name}_layer"] = values[:, heads:-1]
                found[f"{name}_all"] = values[:, -1]
        return found


def head_patches(model: LanguageModel, kind: Kind, source: Source = COUNTERFACTUAL) -> list[Patch]:
    """One list for every analysis, so that they share saved results."""
    lists = each_unit, each_layer, everything
    return [patch for make in lists for patch in make(model, kind, source)]
