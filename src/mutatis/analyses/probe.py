"""Test a stored probe on any corpus."""

from dataclasses import replace
from pathlib import Path

from mutatis.analyses.base import Analysis, Inputs, Layer
from mutatis.analyses.probe_scores import extract_splits, scored_result
from mutatis.corpus.grouping import text_key
from mutatis.corpus.pairs import Position
from mutatis.data.modules import PairBatch, PairsDataModule
from mutatis.data.splits import TEST_FRACTION
from mutatis.errors import MutatisError
from mutatis.probes.checkpoint import Checkpoint
from mutatis.results.record import Result


class ProbeEvaluation(Analysis):
    """The checkpoint decides the model, feature, position and layer.

    `position` and `layer` are only checked against it, so that neither is silently ignored.
    """

    def __init__(
        self, checkpoint: str, position: Position | None = None, layer: Layer | None = None
    ) -> None:
        super().__init__()
        self.stored = Checkpoint.load(checkpoint)
        self.position, self.layer = position, layer

    def evaluate(self, inputs: Inputs) -> Result:
        stored = self.stored
        for name, asked in (("feature", inputs.feature), ("position", self.position)):
            if asked not in (None, getattr(stored, name)):
                raise MutatisError(f"the probe has {name}={getattr(stored, name)}, not {asked}")
        path = inputs.corpus.path
        is_new_file = path is not None and Path(path).expanduser().resolve().name != stored.corpus
        splits = inputs.load_splits(test_fraction=1.0 if is_new_file else TEST_FRACTION)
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
        features, skipped = extract_splits(encoder, unseen, stored.position)
        data = PairsDataModule({s: PairBatch.of(f, stored.layer) for s, f in features.items()})
        result = scored_result(
            replace(stored, model=inputs.model), features, stored.probe.score(data)
        )
        seen = sum(map(len, parts.values())) - sum(map(len, unseen.values()))
        result.skipped |= {"features": skipped, "checkpoint": {"the probe was trained on it": seen}}
        result.labels["trained_on"] = stored.corpus
        result.labels["training_set"] = text_key("\n".join(sorted(stored.training_texts)))[:8]
        return result
