"""The main job: train a probe, and test it on original sentences and their counterfactuals."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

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
from mutatis.data.folds import INFLATION, fold_ids, fold_rows
from mutatis.data.modules import (
    AugmentedDataModule,
    BalancedDataModule,
    OriginalDataModule,
    PairBatch,
    PairsDataModule,
)
from mutatis.data.splits import Splits
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import mean_interval
from mutatis.effects.samples import Sample
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.errors import MutatisError
from mutatis.figures.layers import layer_curves
from mutatis.probes.checkpoint import FILE_NAME, WITNESS, Checkpoint, layer_file_name
from mutatis.probes.classifiers import PROBES, Probe
from mutatis.probes.controls import control_labels, online_code_bits
from mutatis.probes.metrics import TEST_SETS, pair_scores, sample_metrics
from mutatis.results.record import Artifact, Result

_ENOUGH_GROUPS = 100  # to test on, below which cross-validation is worth its time

Batches = Mapping[str, PairBatch]


class _Tested(NamedTuple):
    """A layer's probe, fitted on all the training examples, and how it did."""

    probe: Probe
    examples: int
    scores: np.ndarray  # [test pair, side]
    metrics: dict[str, float]
    controls: dict[str, Sample]


class ProbeTraining(Analysis):
    """With `layer="all"` the headline figures and the main checkpoint are the last layer's.

    With `folds`, each pair is scored by the probe of the other folds, and the checkpoint has seen
    every pair.
    """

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
        folds: int | None = None,
    ) -> None:
        super().__init__()
        self.probe, self.data, self.position, self.layer = probe, data, position, layer
        self.C, self.match_size, self.controls = C, match_size, controls
        self.exact, self.folds = exact, folds
        self.inflation = INFLATION if folds else 1

    def labels(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("probe", "data", "position", "layer")}
        return own | {"kind": KINDS[self.data]}

    def for_trainer(self, inputs: Inputs) -> tuple[Probe, PairsDataModule]:
        if self.layer == "all":
            raise MutatisError("a probe reads one layer; name it, or use mutatis.run for all")
        if self.folds:
            raise MutatisError("folds trains several probes; leave it out, or use mutatis.run")
        _, _, (layer,), features = self._load(inputs)
        batches = {split: PairBatch.of(part, layer) for split, part in features.items()}
        return self._probe(inputs.seed), self._datamodule(batches, inputs.seed)

    def _load(
        self, inputs: Inputs
    ) -> tuple[Splits, FrozenEncoder, list[int], dict[str, PairFeatures]]:
        splits = inputs.load_splits(test_only=bool(self.folds))
        if splits.is_one_way and self.data != "augmented":
            raise MutatisError(f"{splits.lacks_variation(f'data={self.data}')}; use data=augmented")
        splits.require("test" if self.folds else "train", both_values=True)
        splits.require("test")
        if self.folds:
            by_lemma = inputs.corpus.holdout == "lemma"
            self.fold_of = fold_ids(splits.test, self.folds, inputs.seed, by_lemma)
        encoder = inputs.load_encoder()
        layers = encoder.select_layers(self.layer)
        parts = {"test": splits.test} if self.folds else splits.parts
        features, skipped = extract_splits(encoder, parts, self.position, layers)
        inputs.notes.skipped["features"] = skipped
        if self.folds:
            features["train"] = features["test"]
            self.fold_of = self.fold_of[features["test"].rows]
        return splits, encoder, layers, features

    def evaluate(self, inputs: Inputs) -> Result:
        splits, encoder, layers, features = self._load(inputs)
        by_layer, scores, probes = {}, {}, {}
        for layer in progress(layers, description="Probing", unit=" layers"):
            last = self._at(layer, features, inputs.seed)
            by_layer[layer], scores[layer] = last.metrics, last.scores
            probes[layer] = last.probe

        model = inputs.notes.provenance["model"]
        checkpoint = Checkpoint(
            probe=last.probe,
            model=replace(inputs.model, revision=model["revision"]),
            contrast=splits.contrast,
            position=self.position,
            layer=layer,
            data=self.data,
            corpus=splits.corpus,
            witness=encoder.vectors([WITNESS], layer)[0],
            training_texts=frozenset(text_key(t) for p in features["train"].pairs for t in p.texts),
        )
        result = scored_result(checkpoint, features, last.metrics, scores, self.inflation)
        result.keep_items(last.controls)
        result.metrics["examples/train"] = last.examples
        self._say_how_it_was_tested(result, splits, features["test"])
        result.provenance["approximate_kernel"] = last.probe.is_approximate
        result.artifacts[FILE_NAME] = Artifact("probe", checkpoint.save)
        for number in layers[:-1]:
            witness = encoder.vectors([WITNESS], number)[0]
            own = replace(checkpoint, probe=probes[number], layer=number, witness=witness)
            result.artifacts[layer_file_name(number)] = Artifact("layer_probe", own.save)
        result.provenance["sentences_encoded"] = encoder.sentences_encoded
        if self.controls:
            selectivity = [result.metrics[f"test/{name}/selectivity"] for name in TEST_SETS]
            result.summary["selectivity"] = selectivity
        if self.layer == "all":
            _add_layers(result, by_layer, describe(checkpoint))
        return result

    def _say_how_it_was_tested(self, result: Result, splits: Splits, test: PairFeatures) -> None:
        groups = len(set(test.sentences))
        if self.folds:
            result.labels["folds"] = self.folds
            result.finding += (
                f" Each of the {len(test.pairs):,} pairs was tested in one of {self.folds} folds."
            )
            result.tables["predictions"]["fold"] = self.fold_of
        elif splits.is_drawn and groups < _ENOUGH_GROUPS:
            result.finding += (
                f" Only {groups} sentences or groups were tested; folds=5 tests every pair."
            )

    def _at(self, layer: int, features: Mapping[str, PairFeatures], seed: int) -> _Tested:
        batches = {split: PairBatch.of(part, layer) for split, part in features.items()}
        data = self._datamodule(batches, seed)
        if _is_constant(data.training_examples().vectors):
            warn(
                f"at position={self.position} in layer {layer} every training sentence has the"
                " same vector: the features are constant, so no probe can read anything there"
            )
        probe = self._fit(data, seed)
        scores = self._test_scores(probe, batches, "probe")
        if self.folds:
            _, labels, sentences = (column.numpy() for column in batches["test"])
            with interval_of("test"):
                found = pair_scores(scores, labels, sentences, self.inflation)
            metrics = {f"test/{key}": value for key, value in found.items()}
        else:
            metrics = probe.score(data)
        controls = {}
        if self.controls:
            controls = self._control_samples(data, features, scores, seed)
            metrics |= sample_metrics(controls) | self._description_length(data, seed)
        count = len(data.training_examples().labels)
        data.splits = {}  # a Trainer is a cycle of references, so it is freed late
        return _Tested(probe, count, scores, metrics, controls)

    def _test_scores(self, probe: Probe, batches: Batches, task: str) -> np.ndarray:
        """[pair, side], from `probe`, or with folds from others like it that have not seen them."""
        test = batches["test"]
        if not self.folds:
            return _scores(probe, test)
        scores = np.empty(test.labels.shape)
        for is_trained, is_tested in fold_rows(self.fold_of, test.sentences.numpy()):
            data = self._datamodule({"train": test.only(is_trained)}, probe.seed)
            fitted = self._fit(data, probe.seed, f"{task} of one fold")
            scores[is_tested] = _scores(fitted, test.only(is_tested))
            data.splits = {}
        return scores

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
            raise MutatisError(
                f"the training examples of the {task} have one class at {self.position}"
            )
        return self._probe(seed).fit(data)

    def _control_samples(
        self,
        data: PairsDataModule,
        features: Mapping[str, PairFeatures],
        scores: np.ndarray,
        seed: int,
    ) -> dict[str, Sample]:
        share = float(data.training_examples().labels.double().mean())
        relabelled = {
            split: data.splits[split]._replace(labels=control_labels(features[split], share, seed))
            for split in ("train", "test")
        }
        control = self._fit(self._datamodule(relabelled, seed), seed, "control task")
        control_scores = self._test_scores(control, relabelled, "control task")
        real_right = (scores > 0) == data.splits["test"].labels.numpy()
        control_right = (control_scores > 0) == relabelled["test"].labels.numpy()
        sample = partial(Sample, groups=features["test"].sentences, inflation=self.inflation)
        samples = {}
        for name, sides in TEST_SETS.items():
            real, own = (each[:, sides].mean(1) for each in (real_right, control_right))
            samples[f"test/{name}/control_accuracy"] = sample(own, kind="rate")
            samples[f"test/{name}/selectivity"] = sample(real - own, kind="rate_difference")
        return samples

    def _description_length(self, data: PairsDataModule, seed: int) -> dict[str, float]:
        examples = data.training_examples()
        bits = online_code_bits(lambda: self._probe(seed), examples, seed)
        with interval_of("mdl/bits_per_label"):
            per_label = mean_interval(bits, examples.sentences, seed)
        metrics = {"mdl/bits": float(bits.sum()), "mdl/compression": 1 / per_label.value}
        return metrics | per_label.metrics("mdl/bits_per_label")


def _scores(probe: Probe, batch: PairBatch) -> np.ndarray:
    return torch.cat([probe(each) for each in batch.vectors.split(512)]).numpy()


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
