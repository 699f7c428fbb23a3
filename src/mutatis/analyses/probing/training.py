"""The main job: train a probe, and test it on original sentences and their counterfactuals."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch

from mutatis.analyses.base import Analysis, Inputs, Layer
from mutatis.analyses.probing.summary import (
    KINDS,
    accuracy_rows,
    describe,
    extract_splits,
    scored_result,
)
from mutatis.console import progress, warn
from mutatis.corpus.grouping import text_key
from mutatis.corpus.pairs import Position
from mutatis.data.features import PairFeatures
from mutatis.data.modules import (
    AugmentedDataModule,
    BalancedDataModule,
    OriginalDataModule,
    PairBatch,
    PairsDataModule,
)
from mutatis.data.splits import Splits
from mutatis.effects.intervals import mean_interval
from mutatis.effects.proportions import proportion, proportion_difference
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.errors import MutatisError
from mutatis.figures.layers import layer_curves
from mutatis.probes.checkpoint import FILE_NAME, WITNESS, Checkpoint
from mutatis.probes.classifiers import PROBES, Probe
from mutatis.probes.controls import control_labels, online_code_bits
from mutatis.probes.metrics import TEST_SETS
from mutatis.results.record import Artifact, Result


class ProbeTraining(Analysis):
    """With `layer="all"` the headline figures and the checkpoint are the last layer's."""

    def __init__(
        self,
        probe: Literal["logreg", "svm", "linear_svm"] = "logreg",
        data: Literal["augmented", "original", "balanced"] = "augmented",
        position: Position = "focus",
        layer: Layer = -1,
        C: float = 1.0,
        match_size: bool = False,
        controls: bool = False,
        exact: bool = False,
    ) -> None:
        super().__init__()
        self.probe, self.data, self.position, self.layer = probe, data, position, layer
        self.C, self.match_size, self.controls = C, match_size, controls
        self.exact = exact

    def labels(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("probe", "data", "position", "layer")}
        return own | {"kind": KINDS[self.data]}

    def for_trainer(self, inputs: Inputs) -> tuple[Probe, PairsDataModule]:
        if self.layer == "all":
            raise MutatisError("a probe reads one layer; name it, or use mutatis.run for all")
        _, _, (layer,), features = self._load(inputs)
        batches = {split: PairBatch.of(part, layer) for split, part in features.items()}
        return self._probe(inputs.seed), self._datamodule(batches, inputs.seed)

    def _load(
        self, inputs: Inputs
    ) -> tuple[Splits, FrozenEncoder, list[int], dict[str, PairFeatures]]:
        splits = inputs.load_splits()
        if splits.is_one_way and self.data != "augmented":
            raise MutatisError(f"{splits.lacks_variation(f'data={self.data}')}; use data=augmented")
        splits.require("train", both_values=True)
        splits.require("test")
        encoder = inputs.load_encoder()
        layers = encoder.select_layers(self.layer)
        features, skipped = extract_splits(encoder, splits.parts, self.position, layers)
        inputs.notes.skipped["features"] = skipped
        return splits, encoder, layers, features

    def evaluate(self, inputs: Inputs) -> Result:
        splits, encoder, layers, features = self._load(inputs)
        by_layer, scores = {}, {}
        for layer in progress(layers, description="Probing", unit=" layers"):
            probe, by_layer[layer], scores[layer], count = self._at(layer, features, inputs.seed)

        model = inputs.notes.provenance["model"]
        checkpoint = Checkpoint(
            probe=probe,
            model=replace(inputs.model, revision=model["revision"]),
            contrast=splits.contrast,
            position=self.position,
            layer=layer,
            data=self.data,
            corpus=splits.corpus,
            witness=encoder.vectors([WITNESS], layer)[0],
            training_texts=frozenset(text_key(t) for p in features["train"].pairs for t in p.texts),
        )
        result = scored_result(checkpoint, features, by_layer[layer], scores)
        result.metrics["examples/train"] = count
        result.provenance["approximate_kernel"] = probe.is_approximate
        result.artifacts[FILE_NAME] = Artifact("probe", checkpoint.save)
        result.provenance["sentences_encoded"] = encoder.sentences_encoded
        if self.controls:
            selectivity = [result.metrics[f"test/{name}/selectivity"] for name in TEST_SETS]
            result.summary["selectivity"] = selectivity
        if self.layer == "all":
            _add_layers(result, by_layer, describe(checkpoint))
        return result

    def _at(
        self, layer: int, features: Mapping[str, PairFeatures], seed: int
    ) -> tuple[Probe, dict[str, float], np.ndarray, int]:
        """One layer's probe, its metrics, its scores on the test pairs, and its examples' count."""
        batches = {split: PairBatch.of(part, layer) for split, part in features.items()}
        data = self._datamodule(batches, seed)
        if _is_constant(data.training_examples().vectors):
            warn(
                f"at position={self.position} in layer {layer} every training sentence has the"
                " same vector: the features are constant, so no probe can read anything there"
            )
        probe = self._fit(data, seed)
        metrics = probe.score(data)
        if self.controls:
            metrics |= self._control_metrics(probe, data, features)
        scores = torch.cat([probe(each) for each in batches["test"].vectors.split(512)]).numpy()
        count = len(data.training_examples().labels)
        data.splits = {}  # a Trainer is a cycle of references, so it is freed late
        return probe, metrics, scores, count

    def _probe(self, seed: int) -> Probe:
        return PROBES[self.probe](self.C, seed, self.exact)

    def _datamodule(self, batches: Mapping[str, PairBatch], seed: int) -> PairsDataModule:
        if self.data == "original":
            return OriginalDataModule(batches)
        if self.data == "balanced":
            return BalancedDataModule(batches, seed)
        return AugmentedDataModule(batches, self.match_size, seed)

    def _fit(self, data: PairsDataModule, seed: int, task: str = "probe") -> Probe:
        if len(data.training_examples().labels.unique()) < 2:
            raise MutatisError(f"the {task}'s training examples at {self.position} have one class")
        return self._probe(seed).fit(data)

    def _control_metrics(
        self, probe: Probe, data: PairsDataModule, features: Mapping[str, PairFeatures]
    ) -> dict[str, float]:
        examples, seed = data.training_examples(), probe.seed
        share = float(examples.labels.double().mean())
        relabelled = {
            split: data.splits[split]._replace(labels=control_labels(features[split], share, seed))
            for split in ("train", "test")
        }
        control = self._fit(self._datamodule(relabelled, seed), seed, "control task")
        real_right, control_right = (
            ((model(batch.vectors) > 0) == batch.labels).to(torch.float64)
            for model, batch in ((probe, data.splits["test"]), (control, relabelled["test"]))
        )
        metrics: dict[str, float] = {}
        for name, sides in TEST_SETS.items():
            real, own = (each[:, sides].mean(1) for each in (real_right, control_right))
            groups = features["test"].sentences
            metrics |= proportion(own, groups).metrics(f"test/{name}/control_accuracy")
            metrics |= proportion_difference(real - own, groups).metrics(f"test/{name}/selectivity")

        bits = online_code_bits(lambda: self._probe(seed), examples, seed)
        per_label = mean_interval(bits, examples.sentences, seed)
        metrics |= {"mdl/bits": float(bits.sum()), "mdl/compression": 1 / per_label.value}
        return metrics | per_label.metrics("mdl/bits_per_label")


def _is_constant(vectors: torch.Tensor) -> bool:
    """But for rounding, which differs between batches."""
    least, most = vectors.aminmax(dim=0)
    return bool((most - least).max() <= 2e-5 * max(most.max(), -least.min()))


def _add_layers(result: Result, by_layer: Mapping[int, Mapping[str, float]], title: str) -> None:
    curves = pd.concat(accuracy_rows(scores).assign(layer=i) for i, scores in by_layer.items())
    result.labels["layer"] = "all"
    result.tables["layers"] = pd.DataFrame({"layer": i, **scores} for i, scores in by_layer.items())
    result.figures["layers"] = layer_curves(curves, "test_set", "Accuracy", title, "majority")
    wide = curves.pivot(index="layer", columns="test_set", values="value")
    result.summary = wide[list(TEST_SETS)].reset_index().rename_axis(columns=None)
