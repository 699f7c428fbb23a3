"""Test a stored probe on any corpus."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mutatis.analyses.base import Analysis, Inputs, Layer
from mutatis.analyses.probing.summary import extract_splits, scored_result
from mutatis.corpus.grouping import text_key
from mutatis.corpus.pairs import Position
from mutatis.data.modules import PairBatch, PairsDataModule
from mutatis.errors import MutatisError
from mutatis.models.loading import LoadedSpec, ModelSpec
from mutatis.probes.checkpoint import Checkpoint, probe_file
from mutatis.probes.classifiers import Probe
from mutatis.results.record import Result


class ProbeEvaluation(Analysis):
    """The checkpoint decides the model, its start token, the feature, position and layer.

    `position` and `layer` are only checked against it, so that neither is silently ignored.
    """

    def __init__(
        self, checkpoint: str | None, position: Position | None = None, layer: Layer | None = None
    ) -> None:
        super().__init__()
        if checkpoint is None:
            raise MutatisError("analysis=probe needs checkpoint=, a probe file or its run's folder")
        self.path = probe_file(checkpoint, layer)
        self.stored = Checkpoint.load(self.path)
        self.position, self.layer = position, layer

    def files(self) -> dict[str, Path]:
        return {"checkpoint": self.path}

    def choose(self, model: ModelSpec, feature: Any) -> tuple[ModelSpec, Any]:
        if not isinstance(model, LoadedSpec):
            stored = self.stored.model
            named: Any = {"name": model.name, "revision": model.revision} if model.name else {}
            named |= {"dtype": model.dtype, "device_map": model.device_map}
            model = replace(stored, random=stored.random or model.random, **named)
        model = replace(model, start_token=self.stored.model.start_token)
        return model, feature or self.stored.feature

    def for_trainer(self, inputs: Inputs) -> tuple[Probe, PairsDataModule]:
        stored = self.stored
        for name, asked in (("feature", inputs.feature), ("position", self.position)):
            if asked not in (None, getattr(stored, name)):
                raise MutatisError(f"the probe has {name}={getattr(stored, name)}, not {asked}")
        splits = inputs.load_splits(trained_on=stored.training_texts, values=stored.contrast.values)
        splits.require("test")
        parts = {"val": splits.val, "test": splits.test}
        unseen = {
            split: [p for p in pairs if stored.training_texts.isdisjoint(map(text_key, p.texts))]
            for split, pairs in parts.items()
        }
        if not unseen["test"]:
            raise MutatisError(f"the probe was trained on every test sentence of {splits.corpus}")

        encoder = inputs.load_encoder()
        stored.check_encoder(encoder)
        if self.layer is not None and encoder.select_layers(self.layer) != [stored.layer]:
            raise MutatisError(f"the probe has layer={stored.layer}, not {self.layer}")
        self.features, skipped = extract_splits(encoder, unseen, stored.position, [stored.layer])
        seen = sum(map(len, parts.values())) - sum(map(len, unseen.values()))
        inputs.notes.skipped["features"] = skipped
        inputs.notes.skipped["checkpoint"] = {"the probe was trained on it": seen}
        batches = {split: PairBatch.of(each, stored.layer) for split, each in self.features.items()}
        return stored.probe, PairsDataModule(batches)

    def evaluate(self, inputs: Inputs) -> Result:
        stored, (probe, data) = self.stored, self.for_trainer(inputs)
        scores = {stored.layer: probe(data.splits["test"].vectors).numpy()}
        result = scored_result(
            replace(stored, model=inputs.model), self.features, probe.score(data), scores
        )
        result.labels["trained_on"] = stored.corpus
        result.labels["training_set"] = text_key("\n".join(sorted(stored.training_texts)))[:8]
        result.labels["C"] = probe.C  # this run's settings do not say how the probe was trained
        return result
