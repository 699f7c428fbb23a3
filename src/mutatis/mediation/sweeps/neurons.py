"""The paper's neuron experiment: every neuron alone, measured exactly or screened."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch

from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import grid
from mutatis.mediation.sweeps.rows import RowFile
from mutatis.mediation.sweeps.runner import Runner, Work
from mutatis.mediation.sweeps.selection import orientation, top_by_layer
from mutatis.mediation.tasks.examples import Example
from mutatis.mediation.tasks.metrics import Metric, effect


@dataclass
class NeuronSweep:
    """Effects [example, 1 + layer, neuron], kept on disk.

    A value is exact where both its example and its neuron are marked, and otherwise estimated.
    """

    runner: Runner
    examples: Sequence[Example]
    metric: Metric
    totals: np.ndarray
    nie: RowFile
    nde: RowFile
    exact_examples: np.ndarray
    exact_neurons: np.ndarray
    replaced: dict[str, np.ndarray] = field(default_factory=dict)
    """After `refine`: the `estimated` and `exact` indirect effects of what it measured, and the
    direct ones as `estimated_direct` and `exact_direct`."""

    @classmethod
    def empty(
        cls, runner: Runner, examples: Sequence[Example], metric: Metric, exact: bool
    ) -> Self:
        shape = grid(runner.engine.model, "neuron")
        nie, nde = (RowFile(len(examples), shape, runner.folder) for _ in range(2))
        marks = np.full(len(examples), exact), np.full(shape, exact)
        return cls(runner, examples, metric, runner.totals(examples), nie, nde, *marks)

    @staticmethod
    def plan(runner: Runner, examples: Sequence[Example], exact: bool) -> dict[str, list[Work]]:
        """Every value measured, or else estimated from one gradient a text."""
        if not exact:
            return {_SCREENING: runner.plan(examples, "screen")}
        patches = Patches.each(runner.engine.model, "neuron")
        return {name: runner.plan(_turned(examples, k), patches) for k, name in enumerate(_LABELS)}

    def fill(self, stage: str, start: int, shifts: np.ndarray) -> None:
        """Keep the result of one batch of `plan`."""
        for row, each in enumerate(shifts, start):
            sides = enumerate(each) if stage == _SCREENING else [(_LABELS.index(stage), each)]
            for side, values in sides:
                (self.nie, self.nde)[side][row] = self._effect(row, side, values)

    @property
    def te(self) -> np.ndarray:
        return effect(self.metric, self.totals[:, 0], self.totals[:, 1])

    def strength(self) -> np.ndarray:
        """Each neuron's mean indirect effect, positive where it goes the total effect's way."""
        return self.nie.mean() * orientation(self.te.mean())

    def top(self, fraction: float) -> np.ndarray:
        return top_by_layer(self.strength(), fraction)

    def refine(self, rows: np.ndarray, neurons: np.ndarray) -> None:
        """Replace the estimates of some neurons, a [1 + layer, neuron] mask, in some examples."""
        patches = Patches.each(self.runner.engine.model, "neuron", torch.from_numpy(neurons))
        chosen = [self.examples[row] for row in rows]
        for side, (file, suffix) in enumerate(((self.nie, ""), (self.nde, "_direct"))):
            estimated, exact = [], []
            stream = self.runner.sweep(_turned(chosen, side), patches, _LABELS[side])
            for row, shifts in zip(rows, stream, strict=True):
                (values,), measured = file.read(row), self._effect(row, side, shifts)
                estimated.append(values[neurons])
                exact.append(measured)
                values[neurons] = measured
                file[row] = values
            self.replaced[f"estimated{suffix}"] = np.stack(estimated)
            self.replaced[f"exact{suffix}"] = np.stack(exact)
        self.exact_examples[rows], self.exact_neurons = True, neurons

    def joint(self, masks: np.ndarray, label: str, direct: bool = False) -> np.ndarray:
        """[example, set]: the exact effect of each [1 + layer, neuron] mask's neurons together."""
        patches = Patches.from_masks("neuron", torch.from_numpy(masks))
        shifts = self.runner.sweep(_turned(self.examples, direct), patches, label)
        return effect(self.metric, self.totals[:, 0], self.totals[:, [int(direct)]] + shifts)

    def _effect(self, row: int, side: int, shifts: np.ndarray) -> np.ndarray:
        totals = self.totals[row]
        return effect(self.metric, totals[0], totals[side] + shifts.astype(float))


_SCREENING = "Screening"
_LABELS = ("Indirect effects", "Direct effects")


def _turned(examples: Sequence[Example], reverse: int) -> Sequence[Example]:
    return [each.reversed() for each in examples] if reverse else examples


def stripes(top: np.ndarray, seed: int, shuffles: int = 1000) -> np.ndarray:
    """[1 + shuffle, pair of layers]: how many indices a mask marks in both of two adjacent layers.

    Row 0 is the mask itself, and the others shuffle each layer's indices.
    """
    random = np.random.default_rng(seed)
    masks = (random.permuted(top, axis=1) if draw else top for draw in range(1 + shuffles))
    return np.array([(mask[:-1] & mask[1:]).sum(1) for mask in masks])
