"""How few directions hold a contrast: Figure 7 of Amini et al."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveInt
from torch import Tensor

from mutatis.analyses.base import Inputs, Layer
from mutatis.analyses.evaluator import Evaluator, Measured
from mutatis.analyses.means import named, quoted
from mutatis.corpus.pairs import Position
from mutatis.data.features import PairFeatures, extract
from mutatis.effects.few_groups import interval_of
from mutatis.effects.geometry import first_component_scores, principal_components
from mutatis.effects.intervals import Interval
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.effects import pair_projections, variance_explained
from mutatis.figures.layers import layer_curves
from mutatis.results.record import Result


class Geometry(Evaluator):
    def __init__(
        self,
        position: Position = "focus",
        layer: Layer = -1,
        components: PositiveInt = 10,
        shown_pairs: PositiveInt = 20,
    ) -> None:
        super().__init__()
        self.position, self.layer = position, layer
        self.components, self.shown_pairs = components, shown_pairs

    def prepare(self, inputs: Inputs) -> Stages:
        splits = inputs.load_splits()
        splits.require("train")
        encoder = inputs.load_encoder()
        layers = encoder.select_layers(self.layer)
        (features,) = extract(encoder, [splits.train], self.position, layers=layers)
        features.require("training pair")
        self.splits, self.features, self.layers = splits, features, layers
        return {"Fitting": layers}

    def measure(self, stage: str, layer: int) -> tuple[dict[str, Interval], Any]:
        pca = principal_components(effects := self.features.effects(layer))
        with interval_of("pc1"):
            scores = first_component_scores(effects, pca, self.features.sentences, self.inputs.seed)
        return scores, pca if layer == self.layers[-1] else None

    def summarise(self, measured: Measured) -> Result:
        inputs, splits, features, layer = self.inputs, self.splits, self.features, self.layers[-1]
        by_layer, (*_, pca) = zip(*measured["Fitting"], strict=True)
        scores = dict(zip(self.layers, by_layer, strict=True))
        if pca.variance.isnan().any():
            raise MutatisError(f"no pair differs at position={self.position} in layer {layer}")

        variance = pca.variance[: self.components].numpy()
        spectrum = pd.DataFrame({"component": 1 + np.arange(len(variance)), "variance": variance})
        values = splits.contrast.values
        projections = _projections(features, layer, pca.directions[0], values)
        shown = projections.sample(
            min(self.shown_pairs, len(projections)), random_state=inputs.seed
        )
        title = f"Effect of {named(splits.contrast)} in {inputs.model.label}\n"
        title += f"{splits.corpus}, {self.position}"
        place = f"{title}, layer {layer}"
        result = Result(
            metrics={"pairs/train": len(features.pairs)},
            tables={"variance": spectrum, "projections": projections},
            figures={
                "variance": variance_explained(
                    spectrum.assign(random=scores[layer]["random/variance"].value), place
                ),
                "projections": pair_projections(shown.sort_values(values[0]), values, place),
            },
            arrays={"components": pca.directions[: self.components].numpy(), "variance": variance},
            skipped={"features": features.skipped},
            labels={"position": self.position, "layer": "all" if self.layer == "all" else layer},
        )
        is_ordered = projections[values[0]] > projections[values[1]]
        examples = [pair.to_dict() for pair in features.pairs]
        ordered = result.add_means({"pc1/pairs_in_order": is_ordered}, features.sentences, examples)
        result.add_intervals(scores[layer] | ordered)
        result.finding = (
            f"One direction holds a share of {quoted(result.metrics, 'pc1/variance')} of the"
            " variance of the pairs' effects. Its cosine with the paired estimate is"
            f" {quoted(result.metrics, 'pc1/cosine_paired')}."
        )
        if self.layer == "all":
            names = {
                "pc1/variance": "its share of variance",
                "pc1/cosine_paired": "its cosine with the paired estimate",
            }
            rows = result.add_layer_table(scores)
            rows = rows[rows["quantity"].isin(names)].replace({"quantity": names})
            result.figures["layers"] = layer_curves(rows, "quantity", "First component", title)
        return result


def _projections(
    features: PairFeatures, layer: int, direction: Tensor, values: tuple[str, str]
) -> pd.DataFrame:
    """Both sides of every pair, uncentred, with the contrast's first value first."""
    sides = torch.cat([batch.double() @ direction for batch in features.batches(layer)]).tolist()
    position = "focus" if features.position == "cls" else features.position
    rows = []
    for pair, projected in zip(features.pairs, sides, strict=True):
        order = 1 if pair.label else -1
        words = " / ".join(pair.words(position)[::order])
        rows.append((pair.sent_id, words, *projected[::order]))
    return pd.DataFrame(rows, columns=["sent_id", "words", *values])
