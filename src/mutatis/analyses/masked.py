"""Does adding an estimate turn a prediction into the counterfactual's? Table 2 of Amini et al."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from itertools import product

import pandas as pd
import torch
from torch import Tensor

from mutatis.analyses.base import Inputs
from mutatis.analyses.readout import MaskedAnalysis
from mutatis.corpus.pairs import Position
from mutatis.data.features import PairFeatures, extract
from mutatis.effects.divergences import jensen_shannon, symmetric_kl
from mutatis.effects.estimators import estimate, random_directions, with_rows
from mutatis.effects.intervals import Interval, Resamples
from mutatis.errors import MutatisError
from mutatis.figures.predictions import divergence_bars
from mutatis.results.record import Result

_POSITIONS: tuple[Position, ...] = ("det", "adj", "focus")
_DIVERGENCES = {"symmetric_kl": symmetric_kl, "js": jensen_shannon}
_BATCH_PAIRS = 16  # a batch's predictions are [pair, 5, vocabulary]


class MaskedPredictions(MaskedAnalysis):
    """The estimates come from the training split, and the intervals take them as given."""

    def evaluate(self, inputs: Inputs) -> Result:
        splits = inputs.load_splits()
        splits.require("train", both_values=True)
        splits.require("test")
        encoder = self.load_encoder(inputs)
        result, rows = Result(), []
        for position in _POSITIONS:
            train, test = extract(encoder, [splits.train, splits.test], position, masked=True)
            result.skipped[position] = train.skipped + test.skipped
            result.metrics[f"pairs/{position}_train"] = len(train.pairs)
            result.metrics[f"pairs/{position}_test"] = len(test.pairs)
            for added, divergence in product(("none", "naive", "paired"), _DIVERGENCES):
                result.metrics[f"{position}/{added}/{divergence}"] = math.nan  # unless measured
            if not (train.pairs and test.pairs):
                continue
            shifts = _shifts(train, inputs.seed)
            result.arrays |= {f"{position}_{name}": v.numpy() for name, v in shifts.items()}
            distances = self._distances(inputs, test, shifts)
            means = Resamples(test.sentences, inputs.seed).mean(distances.numpy())
            for i, added in enumerate(shifts):
                for j, divergence in enumerate(_DIVERGENCES):
                    interval = Interval(*means[:, i, j].tolist())
                    result.metrics |= interval.metrics(f"{position}/{added}/{divergence}")
                    names = {"position": position, "added": added, "divergence": divergence}
                    spread = {"std": float(distances[:, i, j].std(correction=0))}
                    rows.append(names | asdict(interval) | spread | {"n": len(test.pairs)})
        if not rows:
            raise MutatisError(f"no pair of {splits.corpus} fits within the model's length limit")

        table = result.tables["divergences"] = pd.DataFrame(rows)
        wide = table.pivot_table("value", ["divergence", "position"], "added", sort=False)
        result.summary = wide.reset_index().rename_axis(columns=None)
        title = (
            "Distance from the counterfactual's prediction\n"
            f"{splits.feature}, {inputs.model.label}, {splits.corpus}"
        )
        result.figures["divergences"] = divergence_bars(table, title)
        return result

    def _distances(
        self, inputs: Inputs, test: PairFeatures, shifts: Mapping[str, Tensor]
    ) -> Tensor:
        """[pair, shift, divergence]"""
        # A masculine original becomes feminine when masculine-minus-feminine is taken away.
        signs, added = (1 - 2 * test.labels)[:, None, None], torch.stack(list(shifts.values()))
        batches = (
            torch.cat([vectors[:, 1:], vectors[:, :1] + signs[rows] * added], dim=1)
            for rows, vectors in with_rows(test.batches(-1, _BATCH_PAIRS))
        )
        return self.read_out(inputs, batches, len(test.pairs))

    def reduce(self, log_probabilities: Tensor) -> Tensor:
        wanted, shifted = log_probabilities[:, :1], log_probabilities[:, 1:]
        return torch.stack([measure(wanted, shifted) for measure in _DIVERGENCES.values()], dim=-1)


def _shifts(train: PairFeatures, seed: int) -> dict[str, Tensor]:
    estimates = estimate(train.batches(-1), train.labels)
    paired, naive = estimates.paired.vector, estimates.naive.vector
    random = random_directions(1, len(paired), seed)[0] * paired.norm()
    shifts = {"none": 0 * paired, "random": random, "naive": naive, "paired": paired}
    # There is no naive estimate where the words of this position have only one class.
    return {name: shift.float() for name, shift in shifts.items() if shift.isfinite().all()}
