"""Does adding an estimate turn a prediction into the counterfactual's? Table 2 of Amini et al."""

import math
from dataclasses import asdict
from itertools import product

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import named, quoted
from mutatis.analyses.treatment.readout import MaskedAnalysis
from mutatis.console import warn
from mutatis.corpus.pairs import Position
from mutatis.data.features import PairFeatures, extract
from mutatis.effects.divergences import jensen_shannon, symmetric_kl
from mutatis.effects.estimators import estimate, random_directions
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.predictions import divergence_bars
from mutatis.models.readout import log_probabilities
from mutatis.results.record import Result

_POSITIONS: tuple[Position, ...] = ("det", "adj", "focus")
_DIVERGENCES = {"symmetric_kl": symmetric_kl, "js": jensen_shannon}
_BATCH_PAIRS = 16  # a batch's predictions are [pair, 5, vocabulary]


class MaskedPredictions(MaskedAnalysis):
    """The estimates come from the training split, and the intervals take them as given."""

    def prepare(self, inputs: Inputs) -> Stages:
        self.splits = splits = inputs.load_splits()
        splits.require("train", both_values=True)
        splits.require("test")
        if splits.is_one_way:
            warn(splits.lacks_variation("the naive estimate, which is null,"))
        encoder = self.load_encoder(inputs)
        self.parts: dict[str, list[PairFeatures]] = {
            position: extract(
                encoder, [splits.train, splits.test], position, True, encoder.layers[-1:]
            )
            for position in _POSITIONS
        }
        usable = {at: both for at, both in self.parts.items() if all(each.pairs for each in both)}
        if not usable:
            raise MutatisError(f"no pair of {splits.corpus} fits within the model's length limit")
        self.shifts = {at: _shifts(train, inputs.seed) for at, (train, _) in usable.items()}
        return {at: range(0, len(test.pairs), _BATCH_PAIRS) for at, (_, test) in usable.items()}

    def measure(self, position: str, start: int) -> np.ndarray:
        """[pair, shift, divergence]"""
        test, rows = self.parts[position][1], slice(start, start + _BATCH_PAIRS)
        vectors, added = test.vectors(-1, rows), torch.stack(list(self.shifts[position].values()))
        # An original of the first value takes the second when first-minus-second is taken away.
        moved = vectors[:, :1] + (1 - 2 * test.labels)[rows, None, None] * added
        found = log_probabilities(self.model, torch.cat([vectors[:, 1:], moved], dim=1))
        distances = [measure(found[:, :1], found[:, 1:]) for measure in _DIVERGENCES.values()]
        return torch.stack(distances, dim=-1).cpu().numpy()

    def summarise(self, measured: Measured) -> Result:
        result, rows, inputs, splits = Result(), [], self.inputs, self.splits
        for position, (train, test) in self.parts.items():
            result.skipped[position] = train.skipped + test.skipped
            result.metrics[f"pairs/{position}_train"] = len(train.pairs)
            result.metrics[f"pairs/{position}_test"] = len(test.pairs)
            for added, divergence in product(("none", "naive", "paired"), _DIVERGENCES):
                result.metrics[f"{position}/{added}/{divergence}"] = math.nan  # unless measured
            if position not in measured:
                continue
            shifts, distances = self.shifts[position], np.concatenate(measured[position])
            result.arrays |= {f"{position}_{name}": v.numpy() for name, v in shifts.items()}
            by_key = {
                f"{position}/{added}/{divergence}": distances[:, i, j]
                for i, added in enumerate(shifts)
                for j, divergence in enumerate(_DIVERGENCES)
            }
            examples = [pair.to_dict() for pair in test.pairs]
            means = result.add_means(by_key, test.sentences, examples, inputs.seed)
            for i, added in enumerate(shifts):
                for j, divergence in enumerate(_DIVERGENCES):
                    interval = means[f"{position}/{added}/{divergence}"]
                    names = {"position": position, "added": added, "divergence": divergence}
                    spread = {"std": float(distances[:, i, j].std())}
                    rows.append(names | asdict(interval) | spread | {"n": len(test.pairs)})

        table = result.tables["divergences"] = pd.DataFrame(rows)
        wide = table.pivot_table("value", ["divergence", "position"], "added", sort=False)
        result.summary = wide.reset_index().rename_axis(columns=None)
        title = (
            "Distance from the counterfactual's prediction\n"
            f"{named(splits.contrast, '/')}, {inputs.model.label}, {splits.corpus}"
        )
        result.figures["divergences"] = divergence_bars(table, title)
        result.finding = (
            "Adding the paired estimate to the masked focus takes its symmetric KL from the"
            f" counterfactual's prediction from {quoted(result.metrics, 'focus/none/symmetric_kl')}"
            f" to {quoted(result.metrics, 'focus/paired/symmetric_kl')}."
        )
        return result


def _shifts(train: PairFeatures, seed: int) -> dict[str, Tensor]:
    estimates = estimate(train.batches(-1), train.labels)
    paired, naive = estimates.paired.vector, estimates.naive.vector
    random = random_directions(1, len(paired), seed)[0] * paired.norm()
    shifts = {"none": 0 * paired, "random": random, "naive": naive, "paired": paired}
    # There is no naive estimate where the words of this position have only one class.
    return {name: shift.float() for name, shift in shifts.items() if shift.isfinite().all()}
