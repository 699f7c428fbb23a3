"""What each layer's top neurons carry, on other examples than those that chose them."""

from typing import NamedTuple

import numpy as np

from mutatis.data.folds import INFLATION
from mutatis.effects.best_cells import first_half
from mutatis.mediation.sweeps.neurons import NeuronSweep
from mutatis.mediation.sweeps.selection import top_by_layer


class TopNeurons(NamedTuple):
    alone: np.ndarray
    """[example, layer]: the mean of their single effects."""
    together: np.ndarray
    """[example, layer]"""
    is_held_out: bool

    @property
    def inflation(self) -> float:
        return INFLATION if self.is_held_out else 1


def top_neurons(
    sweep: NeuronSweep, fraction: float, groups: np.ndarray, seed: int, hold_out: bool
) -> TopNeurons:
    """With `hold_out`, each half of the groups is scored with the neurons that the other chose."""
    file, sign = sweep.files["nie"], sweep.sign()
    first = first_half(groups, seed)
    parts = [(first, ~first), (~first, first)] if hold_out and not first.all() else []
    everything = np.ones(len(groups), dtype=bool)
    alone, together = np.empty((2, len(groups), file.shape[0]))
    for is_scored, is_choosing in parts or [(everything, everything)]:
        sums = sum(chunk[is_choosing[rows]].sum(0, dtype=float) for rows, chunk in file.chunks())
        top = top_by_layer(sign * np.asarray(sums), fraction)
        means = np.concatenate([(chunk * top).sum(2) / top.sum(1) for _, chunk in file.chunks()])
        alone[is_scored] = means[is_scored]
        by_layer = top & np.eye(len(top), dtype=bool)[:, :, None]
        together[is_scored] = sweep.joint(
            by_layer, "Top neurons", rows=np.flatnonzero(is_scored).tolist()
        )
    return TopNeurons(alone, together, bool(parts))
