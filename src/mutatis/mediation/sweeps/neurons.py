"""The paper's neuron experiment: every neuron alone, measured exactly or screened."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mutatis.mediation.outcomes.metrics import AnyMetric, effect
from mutatis.mediation.sites import Kind, grid
from mutatis.mediation.sources import COUNTERFACTUAL, Source
from mutatis.mediation.sweeps.heads import DIRECT, INDIRECT
from mutatis.mediation.sweeps.patches import each_mask, each_unit
from mutatis.mediation.sweeps.rows import RowFile
from mutatis.mediation.sweeps.runner import Runner, Work
from mutatis.mediation.sweeps.selection import orientation, top_by_layer
from mutatis.mediation.tasks.examples import Example

_SCREENING = "Screening"
_LABELS = {"nie": INDIRECT, "nde": DIRECT}


@dataclass
class NeuronSweep:
    """Effects [example, layer, neuron], kept on disk from `start` on.

    A value is exact where both its example and its neuron are marked, and otherwise estimated.
    """

    runner: Runner
    examples: Sequence[Example]
    metric: AnyMetric
    is_exact: bool
    kind: Kind = "neuron"
    source: Source = COUNTERFACTUAL
    replaced: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    """After `refine`, by effect: the estimates of what it measured, and the exact values."""

    @property
    def names(self) -> list[str]:
        """Only the counterfactual as a source has a direct effect."""
        return ["nie", "nde"] if self.source == COUNTERFACTUAL else ["nie"]

    def plan(self) -> dict[str, list[Work]]:
        """Every value measured, or else estimated from one gradient a text."""
        if not self.is_exact:
            return {_SCREENING: self.runner.plan_screen(self.examples, self.kind, self.source)}
        patches = each_unit(self.runner.engine.model, self.kind, self.source)
        return {
            _LABELS[name]: self.runner.plan(_turned(self.examples, name), patches)
            for name in self.names
        }

    def start(self, runner: Runner, totals: np.ndarray) -> None:
        """`totals` is [example, 2], and `runner` does the work from now on."""
        self.runner, self.totals = runner, totals
        shape, count = grid(runner.engine.model, self.kind), len(self.examples)
        self.files = {name: RowFile(count, shape, runner.folder) for name in self.names}
        self.exact_examples = np.full(count, self.is_exact)
        self.exact_neurons = np.full(shape, self.is_exact)

    def fill(self, stage: str, start: int, shifts: np.ndarray) -> None:
        """Keep the result of one batch of `plan`."""
        for row, each in enumerate(shifts, start):
            for side, name in enumerate(self.names):
                if stage in (_SCREENING, _LABELS[name]):
                    values = each[side] if stage == _SCREENING else each
                    self.files[name][row] = self._effect(row, name, values)

    @property
    def te(self) -> np.ndarray:
        return effect(self.metric, self.totals[:, 0], self.totals[:, 1])

    def sign(self) -> int:
        """That of the effect which the neurons carry: the total one, or else the sum of theirs."""
        whole = self.te.mean() if "nde" in self.names else self.files["nie"].mean().sum()
        return orientation(whole)

    def top(self, fraction: float) -> np.ndarray:
        """Each layer's neurons whose mean indirect effect goes furthest the way of `sign`."""
        return top_by_layer(self.files["nie"].mean() * self.sign(), fraction)

    def refine(self, rows: np.ndarray, neurons: np.ndarray) -> None:
        """Replace the estimates of some neurons, a [layer, neuron] mask, in some examples."""
        patches = each_unit(self.runner.engine.model, self.kind, self.source, neurons)
        chosen = [self.examples[row] for row in rows]
        for name, file in self.files.items():
            estimated, exact = [], []
            found = self.runner.sweep(_turned(chosen, name), patches, _LABELS[name])
            for row, shifts in zip(rows, found, strict=True):
                (values,), measured = file.read(row), self._effect(row, name, shifts)
                estimated.append(values[neurons])
                exact.append(measured)
                values[neurons] = measured
                file[row] = values
            self.replaced[name] = np.stack(estimated), np.stack(exact)
        self.exact_examples[rows], self.exact_neurons = True, neurons

    def joint(
        self, masks: np.ndarray, label: str, name: str = "nie", rows: Sequence[int] | None = None
    ) -> np.ndarray:
        """[example, set]: the exact effect of each [layer, neuron] mask's neurons together."""
        rows = range(len(self.examples)) if rows is None else rows
        patches = each_mask(self.kind, masks, self.source)
        shifts = self.runner.sweep(_turned([self.examples[k] for k in rows], name), patches, label)
        return np.stack([self._effect(row, name, x) for row, x in zip(rows, shifts, strict=True)])

    def _effect(self, row: int, name: str, shifts: np.ndarray) -> np.ndarray:
        original, counterfactual = self.totals[row]
        start = counterfactual if name == "nde" else original
        return effect(self.metric, original, start + shifts.astype(float))


def _turned(examples: Sequence[Example], name: str) -> Sequence[Example]:
    return [each.reversed() for each in examples] if name == "nde" else examples


def stripes(top: np.ndarray, seed: int, shuffles: int = 1000) -> np.ndarray:
    """[1 + shuffle, pair of layers]: how many indices a mask marks in both of two adjacent layers.

    Row 0 is the mask itself, and the others shuffle each layer's indices.
    """
    random = np.random.default_rng(seed)
    masks = (random.permuted(top, axis=1) if draw else top for draw in range(1 + shuffles))
    return np.array([(mask[:-1] & mask[1:]).sum(1) for mask in masks])
